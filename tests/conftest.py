import contextlib
import os
import signal
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import HealthCheck, settings

from erm_fast import _kernels
from erm_fast._search import tuning
from erm_fast._utils import threads


def pytest_configure(config):
    settings.register_profile(
        "seeded",
        max_examples=int(os.environ.get("ERM_FAST_EXAMPLES", "50")),
        # It would override --hypothesis-seed.
        derandomize=config.getoption("--hypothesis-seed") is None,
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
    )
    settings.load_profile("seeded")


@pytest.fixture(params=["avx2", "portable"])
def cpu_path(request):
    """Runs a test on the vector loops and on their portable twins."""
    if _kernels.allow_avx2(request.param == "avx2") != (request.param == "avx2"):
        pytest.skip("this CPU has no AVX2")
    yield
    _kernels.allow_avx2(True)


#: Sizes that make the search of a few rows go the ways that it does on many.
ROUTES = {
    "compiled": {},
    "many levels": {},
    "passes": {"IN_MEMORY_ROWS": 0},
    "many passes": {
        "IN_MEMORY_ROWS": 0,
        "BUCKETS_A_ROOT": 1,
        "FINER_BUCKETS": 16,
        "HELD_ROWS": 2,
        "BATCH_BYTES": 100,
        "COLUMNS_A_PASS": 2,
        "TILE_ROWS": 3,
    },
}


@pytest.fixture(params=ROUTES)
def route(request):
    with contextlib.ExitStack() as stack:
        for name, value in ROUTES[request.param].items():
            stack.enter_context(mock.patch.object(tuning, name, value))
        if request.param == "many levels":
            stack.callback(_kernels.set_level_sizes, *_kernels.set_level_sizes(1, 8))
        if request.param == "many passes":
            stack.enter_context(mock.patch.multiple(threads, MIN_JOB=2, MAX_JOB=16))
        yield


@pytest.fixture
def synchronous_dask():
    with pytest.importorskip("dask").config.set(scheduler="synchronous"):
        yield


@pytest.fixture
def ctrl_c():
    """Sends the signal, which a process that was started in the background would ignore."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield lambda: signal.raise_signal(signal.SIGINT)
    signal.signal(signal.SIGINT, before)


@pytest.fixture
def published():
    """Reads a data set that its licence keeps out of this repository."""
    folder = os.environ.get("ERM_FAST_DATA")
    if not folder:
        pytest.skip("ERM_FAST_DATA does not name the folder of published data sets")
    pandas = pytest.importorskip("pandas")
    return lambda name: pandas.read_csv(Path(folder) / name)


@pytest.fixture
def any_labels(monkeypatch):
    """Lets arbitrary numbers be counted as predictions, though they look nothing like labels."""
    monkeypatch.setattr("erm_fast._risk.mismatches.check_labels", lambda *_: None)
