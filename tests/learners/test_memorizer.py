import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import erm_fast as ef
from erm_fast._learners.memorizer import index as _point_index
from tests import oracles, strategies


@given(st.data(), st.integers(1, 30), st.integers(1, 3))
def test_matches_a_dict(cpu_path, data, n, width):
    def table(rows):
        dtype = [data.draw(st.sampled_from(strategies.NUMBERS))]
        return np.column_stack([data.draw(strategies.columns(rows, dtype)) for _ in range(width)])

    x = data.draw(strategies.layouts)(table(n))
    y = np.array(data.draw(st.lists(st.sampled_from([-5, 0, 3, 10**9]), min_size=n, max_size=n)))
    weights = data.draw(strategies.weights(n))
    fit = ef.fit_memorizer(x, y, default=7, sample_weight=weights)
    stored = oracles.majority_labels(map(tuple, oracles.exact(x)), y, weights)
    with np.errstate(all="ignore"):
        near = x.astype(data.draw(st.sampled_from(strategies.NUMBERS)))
    for asked in (x, near, table(5)):
        points = list(map(tuple, oracles.exact(asked)))
        assert fit.predict(asked).tolist() == [stored.get(point, 7) for point in points]
        assert fit.contains(asked).tolist() == [point in stored for point in points]
    wrong = fit.predict(x) != y
    assert fit.errors == pytest.approx(
        (wrong * (1 if weights is None else weights)).sum(), rel=1e-13
    )
    assert fit.n_points == len(stored)


@pytest.mark.parametrize(
    "pattern", [lambda i: i, lambda i: i << 32, lambda i: i * 1.0, lambda i: i.astype("M8[s]")]
)
def test_many_patterned_keys(pattern):
    numbers = np.arange(600_000)
    fit = ef.fit_memorizer(pattern(numbers[::2]), numbers[::2] % 3, default=-1)
    assert (fit.predict(pattern(numbers)) == np.where(numbers % 2, -1, numbers % 3)).all()


@pytest.mark.parametrize("repeats", [1, 1.39, 5])
def test_keeps_at_most_48_bytes_a_key(repeats):
    x = np.resize(np.random.default_rng(0).random(100_000), int(100_000 * repeats))
    y = x > 0.5
    tracemalloc.start()
    fit = ef.fit_memorizer(x, y)
    kept = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert kept <= 48 * fit.n_points


def test_rows_that_share_a_digest_are_told_apart(monkeypatch):
    real = _point_index._digest
    monkeypatch.setattr(_point_index, "_digest", lambda columns, seed: real(columns[:1], seed))
    fit = ef.fit_memorizer([[1, 1], [2, 2]], [1, 1])
    assert fit.contains([[1, 1], [1, 2]]).tolist() == [True, False]


@pytest.mark.parametrize(
    ("y", "options", "default"),
    [
        ([1, 1], {}, 0),
        ([True, True], {}, False),
        ([-1, 1], {}, -1),
        ([0.0, 1.0], {}, 0.0),
        ([3, 7], {"pos_label": 3}, 7),
        (["a", "b"], {"pos_label": "a"}, "b"),
        (["a", "b"], {"default": "unknown"}, "unknown"),
        (np.array([0, 255], "u1"), {"default": -1}, -1),
    ],
)
def test_default(y, options, default):
    assert ef.fit_memorizer([1, 2], y, **options).predict([1, 2, 9]).tolist() == [*y, default]


@pytest.mark.parametrize("y", [[-1, 0, 1], ["a", "b", "a"], [2, 3, 3]])
def test_other_labels_need_a_default(y):
    with pytest.raises(ValueError, match="default="):
        ef.fit_memorizer([1, 2, 3], y)


def test_certificate_is_vacuous():
    assert ef.fit_memorizer(range(1000), [1] * 1000).certificate().upper == 1
