from functools import partial

import numpy as np
import pytest

import erm_fast as ef

from . import samples
from .report import peak_memory

SECTION, ROWS = "Guarantees", 10**7


@pytest.mark.parametrize("shape", ["Gaussian", "few values"])
def test_precision(race, shape):
    x, y = samples.sample(shape, ROWS)
    ours = partial(ef.control_threshold, x, y, min_precision=0.85)
    assert ours().precision > 0.85
    assert peak_memory(ours) < 12 * ROWS
    rivals = {"np.sort": (partial(np.sort, x), 1 / 1.5 if shape == "Gaussian" else 1 / 2)}
    race(SECTION, f"precision, n = 1e7, {shape}", ours, rivals, unchecked=rivals)


@pytest.mark.parametrize("loss_range", [None, (0, 1)])
def test_risk(race, loss_range):
    x, y = samples.sample("Gaussian", ROWS)
    ours = partial(ef.control_risk, x, ~y, max_risk=0.1, loss_range=loss_range)
    rivals = {"np.sort": (partial(np.sort, x), None)}
    work = f"control_risk, n = 1e7, {'bounded' if loss_range else '0-1'} loss"
    race(SECTION, work, ours, rivals, unchecked=rivals)


def test_flag_rate(race):
    x, y = samples.sample("Gaussian", ROWS)
    rank = -1 - ef.bounds.allowed_errors(ROWS, 0.01, 0.05)
    rivals = {"np.partition": (lambda: np.partition(x, rank)[rank], None)}
    ours = partial(ef.control_threshold, x, y, max_flag_rate=0.01)
    race(SECTION, "flag rate, n = 1e7", ours, rivals, lambda fit: fit.neighbor)
