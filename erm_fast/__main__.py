"""`python -m erm_fast`: one fit, its certificate, the truth, and the time beside NumPy's."""

import argparse
import timeit
from collections.abc import Callable

import numpy as np

from erm_fast import __version__, fit_threshold
from erm_fast._results.text import two_columns
from erm_fast._utils.types import Array
from erm_fast.simulate import TwoGaussians

_ROWS = 1_000_000


def _numpy_errors(x: Array, positive: Array) -> int:
    """The usual recipe: argsort, cumsum, and cuts only between distinct values."""
    order = np.argsort(x)
    ordered, missed = x[order], np.cumsum(positive[order])
    negatives = len(x) - missed[-1]
    errors = 2 * missed - np.arange(1, len(x) + 1) + negatives
    return int(errors[np.append(ordered[1:] != ordered[:-1], True)].min(initial=negatives))


def _milliseconds(work: Callable[[], object]) -> float:
    return 1000 * min(timeit.repeat(work, number=1, repeat=5))


def main() -> None:
    parser = argparse.ArgumentParser("python -m erm_fast", description=__doc__)
    parser.add_argument("--version", action="version", version=f"erm_fast {__version__}")
    parser.parse_args()
    truth = TwoGaussians(separation=2)
    x, y = truth.sample(_ROWS)
    positive = y == 1
    fit = fit_threshold(x, positive)
    ours = _milliseconds(lambda: fit_threshold(x, positive))
    theirs = _milliseconds(lambda: _numpy_errors(x, positive))
    lines = {
        "Sample": f"{_ROWS:,} rows from two Gaussians, whose true risk is known",
        "Rule": f"positive when {fit._rule()}",
        "Training error": f"{fit.empirical_risk:.5f} ({fit.errors:,} errors; "
        f"NumPy finds {_numpy_errors(x, positive):,})",
        "Certificate": str(fit.certificate()),
        "True risk": f"{truth.risk(fit):.5f} (the best possible is {truth.bayes_risk:.5f})",
        "Time": f"{ours:.1f} ms; NumPy's argsort + cumsum takes {theirs:.1f} ms, "
        f"{theirs / ours:.0f}x as long",
    }
    print(two_columns(lines, width=80))


if __name__ == "__main__":
    main()
