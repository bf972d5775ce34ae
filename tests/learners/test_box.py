import itertools
import math
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import erm_fast as ef
from erm_fast import _kernels, bounds, simulate
from erm_fast._learners.box import fit as fitting
from erm_fast._learners.box import search
from erm_fast._utils import threads
from tests import oracles, strategies


def brute_force(matrix, y, weights, max_columns):
    """The errors, the features and the rows of the first best box, by the documented rule."""
    rows, width = oracles.exact(matrix), matrix.shape[1]
    weights = [Fraction(w) for w in weights]
    best = (
        (sum(w for w, label in zip(weights, y, strict=True) if label), 0, (), ()),
        [False] * len(y),
    )
    sizes = [width] if max_columns >= width else range(1, max_columns + 1)
    for features in (c for size in sizes for c in itertools.combinations(range(width), size)):
        values = [sorted({row[j] for row in rows}) for j in features]
        for sides in itertools.product(
            *(itertools.combinations_with_replacement(v, 2) for v in values)
        ):
            inside = [
                all(low <= row[j] <= high for j, (low, high) in zip(features, sides, strict=True))
                for row in rows
            ]
            errors = sum(w for w, a, b in zip(weights, inside, y, strict=True) if a != b)
            order = tuple(end for low, high in sides for end in (high, -low))
            best = min(best, ((errors, len(features), features, order), inside))
    return best[0][0], best[0][2], best[1]


def most_gain(ranks, gains):
    """Over every pair of sides, Kadane's scan of a dense grid."""
    grid = np.zeros(ranks.max(axis=0) + 1, np.int64)
    np.add.at(grid, tuple(ranks.T), gains)
    best = 0
    for left in range(len(grid)):
        below = np.pad(grid[left:].cumsum(axis=0).cumsum(axis=1), [(0, 0), (1, 0)])
        best = max(best, (below - np.minimum.accumulate(below, axis=1)).max())
    return best


@given(st.data(), st.integers(1, 15), st.integers(1, 3), st.sampled_from(strategies.DTYPES))
def test_the_tightest_box_matches_brute_force(data, n, width, dtype):
    matrix = np.column_stack([data.draw(strategies.columns(n, [dtype])) for _ in range(width)])
    y = data.draw(strategies.masks(n))
    sides = list(zip(*oracles.exact(matrix[y]), strict=True))
    inside = [
        y.any() and all(min(side) <= v <= max(side) for v, side in zip(row, sides, strict=True))
        for row in oracles.exact(matrix)
    ]
    fit = ef.fit_box(matrix, y, tightest=True)
    assert fit.predict(matrix).tolist() == inside
    assert fit.errors == np.count_nonzero(y != inside)
    if not fit.errors:
        assert repr(ef.fit_box(matrix, y)) == repr(fit)


@given(st.data(), st.integers(1, 7), st.integers(1, 3), st.sampled_from(strategies.DTYPES))
def test_the_best_box_matches_brute_force_in_every_dtype(data, n, width, dtype):
    matrix = np.column_stack([data.draw(strategies.columns(n, [dtype])) for _ in range(width)])
    y, max_columns = data.draw(strategies.masks(n)), data.draw(st.integers(1, 2))
    errors, _, inside = brute_force(matrix, y, [1] * n, max_columns)
    fit = ef.fit_box(matrix, y, max_columns=max_columns)
    assert (fit.errors, fit.predict(matrix).tolist()) == (errors, inside)


@given(st.integers(0, 2**32), st.integers(1, 4), st.integers(1, 2), st.sampled_from([1, 3, 2**40]))
def test_the_best_box_matches_brute_force_with_ties_and_weights(seed, width, max_columns, most):
    rng = np.random.default_rng(seed)
    matrix, y = rng.integers(0, 4, (14, width)), rng.random(14) < 0.5
    weights = rng.integers(1, most + 1, 14) / 8
    errors, features, inside = brute_force(matrix, y, weights, max_columns)
    fit = ef.fit_box(matrix, y, max_columns=max_columns, sample_weight=weights)
    assert (fit.errors, fit.predict(matrix).tolist()) == (errors, inside)
    if features:
        held = matrix[y & inside][:, features]
        assert fit.features == features
        assert fit.low[list(features)].tolist() == held.min(axis=0).tolist()
        assert fit.high[list(features)].tolist() == held.max(axis=0).tolist()
        assert ((matrix >= fit.low) & (matrix <= fit.high)).all(axis=1).tolist() == inside


@settings(max_examples=30)
@given(st.integers(0, 2**32), st.integers(2, 120), st.integers(2, 120), st.floats(0.1, 0.9))
def test_larger_samples_match_a_dense_grid(seed, across, up, rate):
    rng = np.random.default_rng(seed)
    matrix = (rng.random((600, 2)) ** rng.choice([1, 6], 2) * [across, up]).astype(int)
    y = rng.random(600) < rate
    assert ef.fit_box(matrix, y).errors == y.sum() - most_gain(matrix, np.where(y, 1, -1))


@pytest.mark.parametrize("seed", range(8))
def test_weights_of_any_sizes_give_the_best_box(seed):
    rng = np.random.default_rng(seed)
    matrix, y = rng.integers(0, 5, (14, 2)), rng.random(14) < 0.5
    weights = rng.random(14) * 10.0 ** rng.choice([-300, -100, 0, 300], 14, p=[0.7, 0.1, 0.1, 0.1])
    fit = ef.fit_box(matrix, y, sample_weight=weights)
    assert fit.errors == pytest.approx(float(brute_force(matrix, y, weights, 2)[0]), 1e-12, 0)


@pytest.mark.parametrize("weighted", [False, True])
def test_row_order_and_threads_never_change_the_box(weighted, monkeypatch):
    monkeypatch.setattr(threads, "thread_count", lambda n_threads, work: n_threads)
    rng = np.random.default_rng(0)
    matrix, y = np.tile(rng.integers(0, 30, (400, 3)), 2), rng.random(400) < 0.5
    weights, seen = rng.choice([0.1, 0.2, 0.3], 400), set()
    for n_threads in (1, 2, 3, 4):
        rows = rng.permutation(400)
        options = {"sample_weight": weights[rows] if weighted else None, "n_threads": n_threads}
        fit = ef.fit_box(matrix[rows], y[rows], max_columns=2, **options)
        seen.add((repr(fit), fit.errors))
    assert len(seen) == 1
    assert max(fit.features) < 3


def test_the_best_box_may_be_empty():
    fit = ef.fit_box([1, 1, 2, 2, 2], [0, 1, 0, 0, 1])
    assert (repr(fit), fit.low, fit.high) == ("BoxFit(never, errors=2, n=5)", None, None)


def test_a_box_on_chosen_columns_reads_only_those():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "day": pd.date_range("2020-01-01", periods=200, tz="Europe/Paris"),
            "age": rng.integers(20, 70, 200),
            "flag": rng.random(200) < 0.5,
            "grade": pd.Categorical(rng.choice(list("cba"), 200), list("cba"), ordered=True),
            "size": pd.Categorical(rng.choice(list("sl"), 200), list("sl"), ordered=True),
            "noise": rng.random(200),
        }
    )
    y = np.where(frame.age.between(30, 50) & (frame.grade == "b"), "ill", "well")
    fit = ef.fit_box(frame, y, pos_label="ill", max_columns=2)
    assert repr(fit) == "BoxFit(31 <= age <= 50 and grade == 'b', errors=0, n=200)"
    assert fit.features == (1, 3)
    new = frame.assign(noise=np.nan)
    assert fit.predict(new).tolist() == y.tolist()
    assert fit.evaluate(new, y).errors == 0


def test_a_wide_table_with_noise_needs_an_option():
    matrix, y = np.arange(9).reshape(3, 3), [1, 0, 1]
    with pytest.raises(ValueError, match=r"max_columns=2.*tightest=True"):
        ef.fit_box(matrix, y)
    with pytest.raises(ValueError, match="max_columns"):
        ef.fit_box(matrix, y, max_columns=3)
    with pytest.raises(ValueError, match="Leave it or max_columns out"):
        ef.fit_box(matrix, y, max_columns=2, tightest=True)


@pytest.mark.parametrize("shape", [(fitting.MAX_ROWS + 1, 3), (2, 1001), (10**5, 200)])
def test_a_table_past_the_limits_is_refused(shape):
    matrix, y = np.broadcast_to(np.int8(0), shape), np.broadcast_to(True, shape[:1])
    with pytest.raises(ValueError, match="two columns is limited"):
        ef.fit_box(matrix, y, max_columns=2)


def strip_of(matrix, y, check_in=lambda gain, settled: 1):
    across, up = map(search.rank, matrix.T)
    gains = np.where(y > 0, np.int64(1), np.int64(-1))
    return _kernels.best_strip(across.ranks, up.ranks, up.upwards, gains, check_in)


def test_the_work_is_linear_where_a_box_explains_the_labels():
    for n in (3_000, 30_000):
        sample = simulate.NoisyBox([0.2, 0.1], [0.8, 0.7], 0.1).sample(n)
        assert strip_of(*sample).steps < 60 * n


def test_ctrl_c_stops_a_long_search(ctrl_c, monkeypatch):
    kernel, calls = _kernels.best_strip, []

    def interrupted(*arguments):
        def check_in(gain, settled):
            calls.append(settled)
            if len(calls) == 3:
                ctrl_c()
            return arguments[-1](gain, settled)

        return kernel(*arguments[:-1], check_in)

    monkeypatch.setattr(_kernels, "best_strip", interrupted)
    rows = np.arange(20_000)
    with pytest.raises(KeyboardInterrupt):
        ef.fit_box(np.column_stack([rows, rows]), rows % 2)
    assert len(calls) == 3
    assert 0 < calls[-1] < 1


@pytest.mark.parametrize(("max_columns", "total"), [(1, "3/3"), (2, "300/300")])
def test_progress_reaches_its_end(max_columns, total, capsys):
    ef.fit_box(np.arange(9).reshape(3, 3), [1, 0, 1], max_columns=max_columns, progress=True)
    assert total in capsys.readouterr().err


@pytest.mark.parametrize(
    ("ranks", "upwards", "gains"),
    [([0, 2], [0, 1], [1, 1]), ([1, 1], [0, 1], [1, 1]), ([0, 1], [0, 2], [1, 1]),
     ([0, 1], [0, 1], [2**60, -1]), ([0, 1], [0], [1, 1])],
)  # fmt: skip
def test_the_kernel_refuses_unsound_arguments(ranks, upwards, gains):
    ranks, upwards = np.int32(ranks), np.int32(upwards)
    with pytest.raises(ValueError, match=r"out of range|ragged"):
        _kernels.best_strip(ranks, ranks, upwards, np.int64(gains), lambda gain, settled: 1)


def test_the_bound_is_its_formula():
    level = 0.05 / (math.comb(10, 2) * 1000.0**4)
    expected = stats.beta.isf(level, 101, 900) + 4 / 1000
    assert bounds.any_box_upper(100, 1000, 0.05, dim=2, features=10) == pytest.approx(expected)
    with pytest.raises(ValueError, match="dim cannot exceed"):
        bounds.any_box_upper(1, 10, 0.05, dim=3, features=2)


def test_the_certificate_splits_delta_between_two_bounds():
    low, high = [0.2, 0.1, 0, 0], [0.8, 0.7, 1, 1]
    x, y = simulate.NoisyBox(low, high).sample(500)
    assert ef.fit_box(x, y).certificate().upper == pytest.approx(
        bounds.box_upper(500, 0.025, dim=4)
    )
    assert ef.fit_box(x, y, tightest=True).certificate().upper == bounds.box_upper(500, 0.05, dim=4)
    upper = ef.fit_box(x, y, max_columns=2).certificate().upper
    assert upper == pytest.approx(bounds.box_upper(500, 0.025 / (4 + 6), dim=2))
    fit = ef.fit_box(*simulate.NoisyBox(low, high, 0.1).sample(500), max_columns=2)
    upper = bounds.any_box_upper(fit.errors, 500, 0.025, dim=2, features=4)
    assert fit.certificate().upper == pytest.approx(upper)


@pytest.mark.parametrize("noise", [0, 0.1, 0.5])
@pytest.mark.parametrize(("width", "options"), [(2, {}), (5, {"max_columns": 2})])
def test_the_certificate_covers(noise, width, options):
    truth = simulate.NoisyBox([0.2, 0.1, 0, 0, 0][:width], [0.8, 0.7, 1, 1, 1][:width], noise)
    found = simulate.run(
        truth, lambda x, y: ef.fit_box(x, y, **options), [200], repeats=40, delta=0.2
    )
    assert (found.upper < 0.8).all()
    assert (found.true_risk > found.upper).mean() <= 0.2


def test_the_tightest_box_with_errors_has_no_certificate():
    with pytest.raises(ef.NotCertifiable, match="holds negatives"):
        ef.fit_box([1, 2, 3], [1, 0, 1], tightest=True).certificate()
    fit = ef.fit_box([1, 2, 3], [1, 0, 1], sample_weight=[2, 0, 1])
    assert fit.certificate(weights_are_counts=True).n == 3


def test_an_evaluation_names_the_box():
    result = ef.fit_box([1, 2, 3], [0, 1, 1]).evaluate([2, 4], [1, 1])
    assert repr(result) == "Evaluation([2, 3], errors=1, n=2)"
