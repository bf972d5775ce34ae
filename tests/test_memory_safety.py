"""Edges of blocks and vectors, and hostile timing. The release script runs these sanitized."""

import contextlib
import threading
from unittest import mock

import numpy as np
import pytest

import erm_fast as ef
from erm_fast import _kernels
from erm_fast._risk.bucket_totals import BucketTotals
from erm_fast._risk.objectives import ERROR_RATE
from erm_fast._search import tuning
from erm_fast._search.goals import goal_of
from erm_fast._utils.kernel_types import Boundary, GatheredRows, RowCounts
from tests import strategies
from tests.helpers import least_error

LENGTHS = [*range(1, 70), *(edge + step for edge in (128, 256, 512, 1024) for step in (-1, 0, 1))]


def edge_samples(dtype):
    """Plain values and labels, the same two with weights in some layout, and that layout."""
    rng, layouts = np.random.default_rng(0), list(strategies.LAYOUTS.values())
    for n in LENGTHS:
        values, y = rng.integers(0, 100, n).astype(dtype), rng.random(n) < 0.5
        for layout in (np.copy, layouts[n % len(layouts)]):
            x, labels = layout(values), layout(y.astype(strategies.NUMBERS[n % 12]))
            weights = layout(np.ones(n, strategies.NUMBERS[n // 2 % 12])) if n % 2 else None
            yield values, y, x, labels, weights, layout


@pytest.mark.unchecked_results
@pytest.mark.parametrize("dtype", strategies.DTYPES)
@pytest.mark.parametrize("route", ["compiled", "passes"], indirect=True)
def test_the_search_at_every_length_dtype_and_layout(cpu_path, route, dtype):
    for values, y, x, labels, weights, _ in edge_samples(dtype):
        fit = ef.fit_threshold(x, labels, direction="auto", sample_weight=weights)
        assert fit.errors == least_error(values, y, 1)


@pytest.mark.unchecked_results
@pytest.mark.parametrize("dtype", strategies.DTYPES)
def test_the_other_kernels_at_those_edges(cpu_path, dtype):
    for values, y, x, labels, weights, layout in edge_samples(dtype):
        at_first = ef.count_threshold_errors(x, labels, values[:1], sample_weight=weights)
        assert at_first == np.sum((values >= values[0]) != y)
        assert ef.fit_memorizer(x, labels).contains(x).all()
        if y.min() < y.max() and values.min() < values.max():
            splits = ef.fit_splits(layout(np.column_stack([values] * 3)), labels, min_share=0)
            split = ef.fit_split(x, labels, min_share=0, sample_weight=weights)
            assert np.mean((split.predict(x) - y) ** 2) == pytest.approx(splits.empirical_risk[2])
        table = ef.fit_thresholds(layout(np.column_stack([values] * 3)), labels, direction="auto")
        assert np.sum(table[2].predict(x) != y) == table.errors[2] == least_error(values, y, 1)
        by_group = ef.fit_thresholds(x, labels, groups=x, sample_weight=weights)
        assert len(by_group) == len(ef.threshold_curve(x, labels).tp) == len(np.unique(values))


@pytest.mark.parametrize("dtype", strategies.NUMBERS)
def test_counting_at_every_edge(cpu_path, dtype):
    rng = np.random.default_rng(1)
    for n in [*LENGTHS[1:], 4095, 4096, 4097, 64 * 255 - 1, 64 * 255, 64 * 255 + 1]:
        matrix = rng.integers(0, 2, (9, n)).astype(dtype)
        for predictions in (matrix, matrix.T):
            y = predictions[0].copy()
            weights = np.ones(len(y)) if n % 2 else None
            expected = (predictions != y).sum(axis=1)
            assert (ef.count_errors(y, predictions, sample_weight=weights) == expected).all()


@pytest.mark.unchecked_results
@pytest.mark.usefixtures("any_labels")
def test_arrays_that_change_during_a_call(cpu_path):
    rng, n = np.random.default_rng(2), 600_000
    x, y, weights = rng.normal(size=n), rng.integers(0, 2, n), rng.random(n)
    versions = [x.copy(), np.full(n, 0.01), rng.normal(size=n) * 1e300, np.sort(x)]
    stop, finished = threading.Event(), 0

    def scribble():
        while not stop.is_set():
            for version in versions:
                x[:], weights[::7] = version, 1.5
                np.bitwise_xor(y, 1, out=y)

    calls = [
        lambda: ef.fit_threshold(x, y),
        mock.patch.object(tuning, "IN_MEMORY_ROWS", 0)(lambda: ef.fit_threshold(x, y)),
        lambda: ef.fit_bins(x, y, delta=None),
        lambda: ef.fit_thresholds(x.reshape(-1, 100), y.reshape(-1, 100)),
        lambda: ef.fit_thresholds(x, y, groups=y),
        lambda: ef.threshold_curve(x, y),
        lambda: ef.fit_threshold(x, y, sample_weight=weights),
        lambda: ef.control_threshold(x, y, max_fpr=0.3),
        lambda: ef.fit_segments(x, y, max_cuts=4),
        lambda: ef.fit_split(x, weights),
        lambda: ef.fit_grid(x, y, x[:999]),
        lambda: ef.fit_memorizer(x, y).predict(x),
        lambda: ef.count_errors(y, x),
    ]
    scribbler = threading.Thread(target=scribble)
    scribbler.start()
    try:
        for call in calls * 3:
            # Any answer is allowed, and so is a refusal. A crash or a hang is not.
            with contextlib.suppress(ValueError):
                call()
                finished += 1
    finally:
        stop.set()
        scribbler.join()
    assert finished


KEYS, PAIR = np.arange(4), np.array([False, True])
BOUNDARY = Boundary(KEYS, KEYS + 1)
GOAL, FOUND = goal_of(ERROR_RATE, ">=", False), np.zeros(1, _kernels.FOUND)


CLASSES, SLOTS = np.zeros(4, "u1"), np.zeros(4, "u2")
BETWEEN, FIRST = _kernels.Level(KEYS), _kernels.first_level(KEYS, CLASSES, 4, False)
TOTALS = BucketTotals(KEYS, None, RowCounts(), None)


def count(level, x=KEYS, weights=None, counted=None):
    level.count(x, KEYS > 1, weights, PAIR, _kernels.Counts(counted or level, False))


def search():
    return _kernels.Search(GOAL, (2, 4), 6)


def segments(**fields):
    found = search().prune(TOTALS, None, 9).segments.copy()
    for name, value in fields.items():
        found[name] = value
    return found


@pytest.mark.parametrize("rows", [3, 9])
def test_rows_that_are_not_the_counted_ones_are_noticed(rows):
    piece = GatheredRows(np.arange(rows), np.zeros(rows, "u2"), None)
    assert search().finish(segments(count=6)[:1], KEYS.dtype, [piece]) is None
    assert search().prune(TOTALS, segments(count=rows, first=0, last=1), 9) is None


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: _kernels.split_classes(KEYS, PAIR, None, PAIR), "x and y differ in length"),
        (lambda: _kernels.split_classes(KEYS, KEYS, None, PAIR), "two labels of y's dtype"),
        (lambda: _kernels.search_column(KEYS, PAIR, None, PAIR, GOAL), "x and y differ"),
        (lambda: _kernels.search_column(KEYS[:0], PAIR[:0], None, PAIR, GOAL), "too few"),
        (
            lambda: _kernels.search_columns(KEYS[None], PAIR, None, PAIR, GOAL, FOUND, False),
            "differ in shape",
        ),
        (
            lambda: _kernels.search_columns(
                KEYS[:, None], PAIR[:1], None, PAIR, GOAL, FOUND, False
            ),
            "output does not match",
        ),
        (
            lambda: _kernels.search_groups(KEYS, KEYS > 1, None, PAIR, GOAL, FOUND, KEYS[:2] * 5),
            "out of range",
        ),
        (lambda: _kernels.first_level(KEYS, CLASSES[:3], 4, False), "ragged or too large"),
        (lambda: _kernels.first_level(KEYS, CLASSES, 1 << 15, False), "too many buckets"),
        (lambda: _kernels.Level(KEYS[:0]), "too few or too many edges"),
        (lambda: _kernels.Level(None), "there are no buckets"),
        (lambda: FIRST.refine(KEYS, np.ones(99, bool)), "one entry for each bucket"),
        (lambda: BETWEEN.gather(KEYS, KEYS > 1, None, PAIR, SLOTS), "one entry for each bucket"),
        (lambda: BETWEEN.key_ranges(KEYS), "not a first level"),
        (lambda: search().prune(TOTALS._replace(weights=np.ones(3)), None, 9), "ragged"),
        (lambda: search().prune(TOTALS, segments(last=2), 9), "no such buckets"),
        (lambda: search().finish(segments(count=-1), KEYS.dtype, []), "too few or too many rows"),
        (
            lambda: search().finish(segments(), KEYS.dtype, [GatheredRows(KEYS, SLOTS[:3], None)]),
            "a piece does not match",
        ),
        (lambda: _kernels.absorbed_mass(0, 4, None, 1, 1, 0, True), "a class is empty"),
        (lambda: _kernels.rejected_runs(KEYS, KEYS, KEYS, KEYS + 1, BOUNDARY), "out of range"),
        (lambda: _kernels.rejected_runs(KEYS, KEYS[:3], KEYS, KEYS, BOUNDARY), "ragged"),
        (lambda: _kernels.resampled_cuts(KEYS, KEYS, np.zeros((1, 5), "u4"), GOAL), "bits do not"),
        (lambda: _kernels.resampled_cuts(KEYS, 3 - KEYS, np.zeros((1, 3), "u4"), GOAL), "a count"),
        (lambda: _kernels.found_cut(FOUND, 1, KEYS.dtype, False), "no such entry"),
        (lambda: _kernels.order_groups(KEYS.astype("u4"), KEYS, 3), "a rank is out of range"),
        (lambda: _kernels.order_groups(KEYS.astype("u4"), KEYS[:3], 9), "a code or a rank"),
        (lambda: _kernels.put_in_order(KEYS, KEYS.astype("u4") + 1), "a place is out of range"),
        (lambda: _kernels.label_above(0, PAIR, KEYS, PAIR.copy()), "output does not match"),
        (lambda: _kernels.code_object_strings(KEYS, None), "not a column of objects"),
        (lambda: count(BETWEEN, weights=np.ones(3)), "y and the weights differ"),
        (lambda: _kernels.to_keys(np.zeros(2, np.complex128)), "needs numbers or times"),
        (lambda: _kernels.to_keys(np.zeros((2, 2))), "one dimension"),
        (lambda: count(BETWEEN, counted=FIRST), "other counts"),
        (lambda: count(BETWEEN, weights=KEYS), "other counts"),
        (lambda: count(FIRST, KEYS.astype("i1")), "another dtype"),
        (lambda: _kernels.merge_classes(KEYS, KEYS, np.ones(4), None), "keys and weights differ"),
        (
            lambda: _kernels.pair_cuts(np.ones(2), np.ones(3), False, False),
            "classes differ in length",
        ),
        (lambda: _kernels.count_mismatches(KEYS[None], KEYS[:3], None), "shapes do not match"),
        (
            lambda: _kernels.count_mismatches(KEYS[None], KEYS.astype("i1"), None),
            "dtypes do not match",
        ),
        (lambda: _kernels.SplitSearch(KEYS, None, 0, True, None, None), "contiguous doubles"),
        (
            lambda: _kernels.SplitSearch(KEYS / 1, None, 0, True, None, None).column(KEYS[:3]),
            "does not match the scores",
        ),
        (lambda: _kernels.RiskSets(KEYS - 1, None), "a code is out of range"),
        (lambda: _kernels.Shuffles(KEYS / 1, KEYS / 1, 0), "do not fit the rows"),
        (lambda: _kernels.HashTable(0, 0), "capacity is out of range"),
        (
            lambda: _kernels.HashTable(4, 0).find(None, KEYS, np.zeros(3, "u4")),
            "output does not match",
        ),
        (lambda: _kernels.HashTable(4, 0).items(1), "another number of keys"),
        (lambda: _kernels.mix_column(KEYS, np.zeros(3, "u8")), "digests do not match"),
    ],
)
def test_kernels_recheck_their_arguments(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_an_overfull_table_refuses_keys():
    added, _, refused = _kernels.HashTable(2, 0).insert(np.arange(99), np.arange(99), 0, 0, 1)
    assert (added, refused) == (5, 94)
