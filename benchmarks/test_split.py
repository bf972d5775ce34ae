from functools import partial
from operator import attrgetter

import numpy as np
import pytest

import erm_fast as ef

SECTION = "Numeric and survival outcomes"
USUAL = "argsort + cumsum"
effects = pytest.mark.parametrize("effect", [0, 1], ids=["noise", "a step"])


def factors(n):
    """What turns the sum of the scores below each gap into a statistic, or 0 near the ends."""
    below = np.arange(1, n)
    return (np.minimum(below, n - below) >= n // 10) * np.sqrt((n - 1) / (below * (n - below)))


def argsort_cumsum(x, y):
    """The greatest statistic of a column, or of each row of a matrix."""
    order = x.argsort()
    rising = x[order] if x.ndim == 1 else np.take_along_axis(x, order, 1)
    centred = y - y.mean()
    sums = abs(centred[order].cumsum(axis=-1)[..., :-1]) * factors(len(y))
    best = (sums * (rising[..., 1:] != rising[..., :-1])).max(axis=-1)
    return best / np.sqrt(centred @ centred / len(y))


def shuffled_pvalue(x, y, repeats=9999):
    """For a column with no ties, a thousand shuffles at a time."""
    rng, scores, reached = np.random.default_rng(0), (y - y.mean()) / y.std(), 1
    statistic, scale = argsort_cumsum(x, y), factors(len(y))
    for start in range(0, repeats, 1000):
        shuffled = rng.permuted(
            np.broadcast_to(scores, (min(1000, repeats - start), len(y))), axis=1
        )
        maxima = (abs(shuffled.cumsum(axis=1)[:, :-1]) * scale).max(axis=1)
        reached += np.count_nonzero(maxima >= statistic)
    return reached / (repeats + 1)


def sample(n, effect):
    x, noise = np.random.default_rng(0).standard_normal((2, n))
    return x, noise + effect * (x > 0.3)


def genes(n=500, d=20_000):
    """A table in which twenty columns matter, and both kinds of outcome."""
    rng = np.random.default_rng(0)
    table, y = rng.standard_normal((n, d)), rng.standard_normal(n)
    table[:, :20] += y[:, None] / 2
    death, leaving = rng.exponential(np.exp(-y)), rng.exponential(2, n)
    return table, y, ef.Survival(np.minimum(death, leaving), death <= leaving)


def logrank_scores(outcome):
    """For times with no ties."""
    time, event = outcome._values
    order, scores = time.argsort(), np.empty(len(time))
    scores[order] = event[order] - np.cumsum(event[order] / np.arange(len(time), 0, -1))
    return scores


@effects
@pytest.mark.parametrize(("n", "target"), [(1000, 1.5), (10**6, 5)])
def test_one_cut(race, n, target, effect):
    x, y = sample(n, effect)
    work = f"fit_split, {n:,} rows, {'a step' if effect else 'noise'}"
    rivals = {USUAL: (partial(argsort_cumsum, x, y), target)}
    race(SECTION, work, partial(ef.fit_split, x, y), rivals, attrgetter("statistic"))


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("kind", ["numbers", "survival"])
def test_columns(race, kind, order):
    table, y, survival = genes()
    table = np.asarray(table, order=order)
    outcome, scores = (y, y) if kind == "numbers" else (survival, logrank_scores(survival))
    # For survival, only erm_fast also fits each column's hazard ratio.
    rivals = {USUAL: (partial(argsort_cumsum, table.T, scores), 4)}
    work = f"fit_splits, 500 × 20,000, {kind}, {order} order"
    race(SECTION, work, partial(ef.fit_splits, table, outcome), rivals, attrgetter("statistics"))


def test_shuffles(race):
    x, y = sample(2000, 1)
    rivals = {"vectorised NumPy": (partial(shuffled_pvalue, x, y), 5)}
    race(SECTION, "9,999 shuffles of 2,000 rows", lambda: ef.fit_split(x, y).pvalue(), rivals)


@pytest.mark.parametrize("digits", [None, 1], ids=["distinct", "tied"])
def test_pvalues_of_a_table(race, digits):
    table, _, survival = genes()
    table = table if digits is None else table.round(digits)
    fit = partial(ef.fit_splits, table, survival)
    work = f"P-values for 500 × 20,000, {'distinct' if digits is None else 'tied'} values"
    race(SECTION, work, fit().pvalues, {"its fit": (fit, 1 / 10)}, unchecked=["its fit"])
