"""A fitted tree's SQL equals `predict`, with classes, levels and missing values."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import erm_fast as ef
from tests.rule_models import JOBS, ROWS, frame_of

pa = pytest.importorskip("pyarrow")
pd = pytest.importorskip("pandas")


def _frame(rows):
    frame = frame_of(rows)
    grades = pd.Categorical.from_codes(np.arange(len(rows)) % 4 - 1, [*"zyx"], ordered=True)
    return frame.assign(grade=grades, kind=frame["c"].astype("category"))


def _run(database, fit, frame):
    table = {name: pa.array(column) for name, column in frame.items()}
    return database.run(fit.to_sql(database.dialect), table)


@given(st.integers(0, 2**32), st.integers(0, 4), st.integers(2, 4))
@settings(max_examples=settings().max_examples // 2)
def test_a_tree_that_learns_missing_values(database, seed, depth, n_classes):
    rng, frame = np.random.default_rng(seed), _frame(ROWS)
    seen = frame[frame["job"] != "new"].sample(20, random_state=rng)
    y = np.array([*JOBS, "d"])[rng.permutation(20) % n_classes]
    fit = ef.fit_tree(seen, y, depth=depth, nan_policy="learn")
    assert _run(database, fit, frame) == fit.predict(frame).tolist()


@pytest.mark.parametrize("depth", [0, 1, 3])
def test_null_just_where_predict_refuses(database, depth):
    frame = _frame(ROWS)
    seen = frame.dropna()
    fit = ef.fit_tree(seen, np.arange(len(seen)) // 5 % 3, depth=depth)
    rows = frame.iloc[::7]

    def answer(i):
        try:
            return fit.predict(rows[i : i + 1]).item()
        except ValueError:
            return None

    assert _run(database, fit, rows) == list(map(answer, range(len(rows))))
