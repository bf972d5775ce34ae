"""A rule's model gives the fit's own answers, and its text and its figure say the same."""

from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import erm_fast as ef
from erm_fast import simulate
from erm_fast._results.rule_model import Compare, In, IsMissing, Region, Variable
from erm_fast._results.rule_text import where
from tests import strategies
from tests.rule_models import JOBS, NAMES, ROWS, VARIABLES, Handmade, expected, frame_of, trees

pd = pytest.importorskip("pandas")

LEARNERS = [
    partial(ef.fit_threshold, direction="auto"),
    partial(ef.fit_segments, max_cuts=3),
    partial(ef.control_threshold, max_flag_rate=0.5, delta=None),
    ef.fit_box,
    lambda x, y: ef.fit_stump(x[:, None], y),
]
THIRTY, FORTY, TWO = np.float64(30), np.float64(40), np.int64(2)
CLERK, OTHER = np.array([0]), np.array([2])


@given(st.data(), strategies.samples(12, strategies.NUMBERS), st.sampled_from(LEARNERS))
def test_a_model_predicts_as_its_fit_does(data, sample, learner):
    x, y, _ = sample
    fit = learner(x, y)
    model = fit._model()
    for values in (x, data.draw(strategies.columns(8, strategies.NUMBERS))):
        table = values[:, None]
        assert model.predict(model.read(table, "x")).tolist() == fit.predict(table).tolist()


@given(trees())
def test_every_kind_of_condition(regions):
    found = Handmade(regions).predict(frame_of(ROWS))
    assert found.tolist() == [expected(regions, row) for row in ROWS]


@pytest.mark.parametrize(
    ("conditions", "text"),
    [
        ([Compare(0, "<", THIRTY, True)], "age < 30.0 or missing"),
        ([Compare(0, "<", FORTY, True), Compare(0, "<", THIRTY)], "age < 30.0"),
        ([Compare(0, "<", FORTY), Compare(0, ">=", THIRTY)], "30.0 <= age < 40.0"),
        ([Compare(3, ">=", TWO), Compare(3, "<=", TWO)], "c == 2"),
        ([In(3, np.array([2]))], "c == 2"),
        ([In(2, np.array([True]))], "flag"),
        ([In(2, np.array([True]), negated=True)], "not flag"),
        ([In(2, np.array([False]))], "not flag"),
        ([In(1, CLERK, True), In(1, OTHER, True)], r"job not in ('clerk', 'a\\b')"),
        ([In(1, OTHER, True), In(1, CLERK)], "job == 'clerk'"),
        ([IsMissing(0, negated=True)], "age is not missing"),
        ([IsMissing(0, negated=True), Compare(0, ">", FORTY, True)], "age > 40.0"),
        ([Compare(0, ">", FORTY, True), IsMissing(0)], "age is missing"),
        (
            [Compare(0, "<", THIRTY, True), In(1, CLERK, negated=True)],
            "(age < 30.0 or missing) and job != 'clerk'",
        ),
    ],
)
def test_a_region_in_words(conditions, text):
    region = Region(tuple(conditions), 1)
    assert where(Handmade([region]).model, region, NAMES) == text


def test_what_a_rule_refuses():
    regions = [Region((In(1, CLERK),), 1), Region((), 0)]
    with pytest.raises(ValueError, match="missing value"):
        Handmade(regions, takes_missing=False).predict(frame_of(ROWS))
    with pytest.raises(ValueError, match="differ only in case"):
        Handmade(regions).predict(frame_of([(1, "Clerk", True, 1)]))
    with pytest.raises(TypeError, match="'job' holds numbers"):
        Handmade(regions).predict(frame_of(ROWS).assign(job=1))


@given(trees(labels=(0, 1)))
def test_evaluate_keeps_the_rows_whose_missing_values_a_rule_takes(regions):
    flagged = np.array([expected(regions, row) for row in ROWS])
    y = np.arange(len(ROWS)) % 3 == 0
    found = Handmade(regions, positive_label=1).evaluate(frame_of(ROWS), y * 1)
    assert (found.n, found.tp, found.fp) == (len(ROWS), flagged[y].sum(), flagged[~y].sum())


def test_the_true_risk_of_a_tree():
    cube = simulate.NoisyBox([0.2, 0.1], [0.8, 0.7], noise=0.1)
    X, y = cube.sample(200_000)
    for fit in (ef.fit_tree(X[:99], y[:99]), ef.fit_stump(X[:99], -y[:99])):
        assert cube.risk(fit) == pytest.approx((fit.predict(X) != y).mean(), abs=0.004)


class TestFigures:
    @pytest.fixture(autouse=True)
    def plot(self):
        self.draw = pytest.importorskip("erm_fast.plot").fit_over_data
        self.frame = frame_of([row for row in ROWS if None not in row and row[0] != 30])

    def test_levels_on_a_line(self):
        regions = [Region((In(0, np.array([0, 2])),), 1), Region((), 0)]
        fit = Handmade(regions, variables=VARIABLES[1:2], positive_label=1)
        ax = self.draw(fit, self.frame, fit.predict(self.frame))
        across, up = ax.lines[0].get_xydata().T
        assert up[across.searchsorted(range(4), side="right") - 1].tolist() == [1, 0, 1, 0]
        assert [text.get_text() for text in ax.get_xticklabels()] == [*JOBS, "(other)"]

    def test_levels_in_the_plane(self):
        young, old = Compare(0, "<", THIRTY, True), Compare(0, ">=", THIRTY)
        one, rest = In(1, np.array([1])), In(1, np.array([1]), negated=True, or_missing=True)
        paths = (young, one), (young, rest), (old, one), (old, rest)
        regions = list(map(Region, paths, [1, 0, 0, 1]))
        fit = Handmade(regions, variables=VARIABLES[:2], positive_label=1)
        ax = self.draw(fit, self.frame, fit.predict(self.frame))
        boxes = [patch for patch in ax.patches if hasattr(patch, "get_bbox")]
        shaded = [box.get_bbox() for box in boxes if box.get_facecolor()[3]]
        for flagged, rows in zip((True, False), ax.collections, strict=True):
            inside = {any(box.contains(*dot) for box in shaded) for dot in rows.get_offsets()}
            assert inside == {flagged}

    def test_two_means(self):
        regions = [Region((Compare(0, ">=", TWO),), 7.5), Region((), 1.25)]
        options = {"width": 1, "names": (), "is_regression": True}
        fit = Handmade(regions, variables=[Variable(0, TWO.dtype)], **options)
        (line,) = self.draw(fit, [0, 1, 2, 3], [1, 1.5, 7, 8]).lines
        assert line.get_xydata().tolist() == [[0, 1.25], [2, 7.5], [3, 7.5]]
        assert line.get_label() == "y = 7.5 when x >= 2, 1.25 otherwise"
