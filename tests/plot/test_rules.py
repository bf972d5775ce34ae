"""What is drawn agrees with `predict`."""

from functools import partial

import numpy as np
import pytest

import erm_fast as ef

plot = pytest.importorskip("erm_fast.plot")
plt = pytest.importorskip("matplotlib.pyplot")
dates = pytest.importorskip("matplotlib.dates")

BASE = np.array([1, 2, 8, 9, 14, 20])
PATTERNS = ["110000", "001111", "001100", "001000", "101010", "000000", "111111", "000001"]
LEARNERS = {
    "up": ef.fit_threshold,
    "down": partial(ef.fit_threshold, direction="<="),
    "midpoint": partial(ef.fit_threshold, direction="auto", midpoint=True),
    "grid": lambda x, y: ef.fit_grid(x, y, x[1:4], direction="auto"),
    "segments": partial(ef.fit_segments, max_cuts=5),
    "box": ef.fit_box,
    "fpr": partial(ef.control_threshold, max_fpr=0.3, delta=None),
    "fpr down": partial(ef.control_threshold, max_fpr=0.3, delta=None, direction="<="),
    "recall": partial(ef.control_threshold, min_recall=0.5, delta=None, direction="<="),
}
DAY = np.datetime64("2024-03-01")
HALVES = np.arange(2, 41)
#: A column, other points within its range, and how the axis places both.
COLUMNS = {
    "floats": (BASE / 7, HALVES / 14, np.asarray),
    "float32": (BASE.astype("f4"), HALVES / 2, np.asarray),
    "int8": ((BASE * 12 - 125).astype("i1"), np.arange(-113, 115, 0.5), np.asarray),
    "bools": (BASE > 5, np.array([0, 0.5, 1]), np.asarray),
    "huge": (BASE + 2**60, HALVES // 2 + 2**60, lambda x: x - (2**60 + 1)),
    "uint64": (~BASE.astype("u8")[::-1], ~HALVES.astype("u8")[:19], lambda x: x - ~np.uint64(20)),
    "dates": (DAY + BASE.astype("m8[D]"), DAY + (12 * HALVES).astype("m8[h]"), dates.date2num),
    "nanoseconds": (
        DAY + BASE.astype("m8[ns]"),
        DAY + (HALVES // 2).astype("m8[ns]"),
        lambda x: (x - DAY).astype("i8") - 1,
    ),
    "far dates": (
        DAY + (BASE * 10**6).astype("m8[D]"),
        DAY + (HALVES * 500_000).astype("m8[D]"),
        lambda x: (x - DAY).astype("i8") - 10**6,
    ),
    "durations": (
        BASE.astype("m8[s]"),
        (500 * HALVES).astype("m8[ms]"),
        lambda x: x / np.timedelta64(1, "s"),
    ),
}


def drawn(ax, positions):
    """The height of the rule's line at each position."""
    (line,) = ax.lines
    assert line.get_drawstyle() == "steps-post"
    across, up = line.get_xydata().T
    return up[across.searchsorted(positions, side="right") - 1]


def rows_of(ax):
    return np.asarray(ax.collections[0].get_offsets())[:, 0]


def ticks(axis):
    axis.figure.canvas.draw()
    return [text.get_text() for text in axis.get_ticklabels()]


def fits(learner, x):
    for pattern in PATTERNS:
        y = np.array([int(digit) for digit in pattern])
        if learner not in ("fpr", "fpr down", "recall") or 0 < y.sum() < len(y):
            yield LEARNERS[learner](x, y), y


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("kind", COLUMNS)
def test_the_line_is_the_rule(kind, learner):
    x, between, position = COLUMNS[kind]
    ax = plt.subplots()[1]
    for fit, y in fits(learner, x):
        for artist in [*ax.lines, *ax.collections]:
            artist.remove()
        plot.fit_over_data(fit, x, y, ax=ax)
        assert (rows_of(ax) == position(x)).all()
        for points in (x, between):
            assert (drawn(ax, position(points)) == fit.predict(points)).all(), fit


@pytest.mark.parametrize(("fitted", "given"), [("f8", "f4"), ("f8", "f2"), ("f2", "f8")])
@pytest.mark.parametrize("learner", ["up", "down", "box", "fpr"])
def test_the_line_is_the_rule_at_another_width(learner, fitted, given):
    x, ax = np.array([0.1, 0.2, 0.3, 0.6, 0.7, 0.9]), plt.subplots()[1]
    for fit, y in fits(learner, x.astype(fitted)):
        for artist in [*ax.lines, *ax.collections]:
            artist.remove()
        plot.fit_over_data(fit, x.astype(given), y, ax=ax)
        assert (drawn(ax, rows_of(ax)) == fit.predict(x.astype(fitted))).all(), fit


@pytest.mark.parametrize("learner", LEARNERS)
def test_infinities_have_a_place(learner):
    x, between = np.array([-np.inf, 2, 8, 9, 14, np.inf]), np.arange(2, 14, 0.5)
    for fit, y in fits(learner, x):
        ax = plot.fit_over_data(fit, x, y)
        assert np.isfinite(rows_of(ax)).all()
        assert (drawn(ax, rows_of(ax)) == fit.predict(x)).all(), fit
        assert (drawn(ax, between) == fit.predict(between)).all(), fit
    assert ticks(ax.xaxis)[-2:] == ["−∞", "∞"]


@pytest.mark.parametrize("loss", ["hinge", "logistic"])
@pytest.mark.parametrize("y", [[0, 0, 1, 0, 1, 1], [1, 1, 0, 1, 0, 0]])
def test_a_linear_rule_changes_at_the_very_double(loss, y):
    fit = ef.fit_linear(BASE / 7, y, loss=loss)
    root = -fit.intercept / fit.coef[0]
    points = np.append(HALVES / 14, root + np.arange(-8, 9) * np.spacing(root))
    assert (drawn(plot.fit_over_data(fit, BASE / 7, y), points) == fit.predict(points)).all()


def test_a_cut_in_a_finer_unit_than_the_rows():
    x, between, _ = COLUMNS["dates"]
    fit = ef.fit_grid(x, BASE < 5, between[7:8], direction="<=")
    steps = plot.fit_over_data(fit, x, BASE < 5).lines[0].get_xdata()
    assert steps[1] == pytest.approx(dates.date2num(between[7]), abs=1e-9)


@pytest.mark.parametrize(
    ("kind", "label"),
    [
        ("huge", f"x − {2**60 + 1}"),
        ("durations", "x (s)"),
        ("nanoseconds", "x − 2024-03-01T00:00:00.000000001 (ns)"),
        ("dates", "x"),
    ],
)
def test_the_axis_says_how_it_counts(kind, label):
    x = COLUMNS[kind][0]
    ax = plot.fit_over_data(ef.fit_threshold(x, BASE > 5), x, BASE > 5)
    ax.figure.canvas.draw()
    assert ax.get_xlabel() == label


@pytest.mark.parametrize("kind", [*COLUMNS, "infinite"])
def test_a_box_holds_the_rows_that_it_flags(kind):
    pd = pytest.importorskip("pandas")
    x = np.append(BASE[:5], np.inf) if kind == "infinite" else COLUMNS[kind][0]
    table = pd.DataFrame({"a": x, "b": np.array([-100, 100, -100, 0, 120, 100], "i1")})
    y = np.array([0, 0, 1, 1, 0, 1])
    fit = ef.fit_box(table, y)
    ax = plot.fit_over_data(fit, table, y)
    (box,) = ax.patches
    assert box.get_height() == 200
    for label, rows in zip((1, 0), ax.collections, strict=True):
        inside = [box.get_bbox().contains(*point) for point in rows.get_offsets()]
        assert inside == fit.predict(table[y == label]).tolist()


def test_a_linear_boundary_in_the_plane():
    table = np.random.default_rng(0).normal(size=(80, 2))
    y = table @ [1, 2] + np.cos(np.arange(80)) > 0.5
    fit = ef.fit_linear(table, y, loss="logistic")
    boundary = plot.fit_over_data(fit, table, y).collections[-1].get_paths()[0].vertices
    assert fit.decision_function(boundary) == pytest.approx(0, abs=1e-9)


def test_a_stump_is_drawn_on_its_own_column():
    pd = pytest.importorskip("pandas")
    frame, y = pd.DataFrame({"a": [0, 1] * 3, "b": BASE}), BASE < 5
    fit = ef.fit_stump(frame, y)
    ax = plot.fit_over_data(fit, frame, y)
    assert (ax.get_xlabel(), drawn(ax, [2, 2.1]).tolist()) == ("b", [1, 0])
    with pytest.raises(ValueError, match="Select them in that order"):
        plot.fit_over_data(fit, frame[["b", "a"]], y)
    with pytest.raises(ValueError, match=r"columns \['A', 'B'\], but the fitted sample had"):
        plot.fit_over_data(fit, frame.rename(columns=str.upper), y)


@pytest.mark.parametrize("levels", [["low", "mid", "high", "top"], [4, 3, 2, 1]])
@pytest.mark.parametrize("learner", ["up", "down", "segments", "box", "fpr"])
def test_levels_lie_in_their_declared_order(levels, learner):
    pd = pytest.importorskip("pandas")
    ranks = [0, 0, 1, 2, 3, 3]
    x = pd.Series(pd.Categorical.from_codes(ranks, levels, ordered=True))
    for fit, y in fits(learner, x):
        ax = plot.fit_over_data(fit, x.tolist() if y[0] else x, y)
        assert rows_of(ax).tolist() == ranks
        assert (drawn(ax, range(4)) == fit.predict(levels)).all()
    assert ticks(ax.xaxis) == list(map(str, levels))
    assert ticks(plot.risk_curve(ef.threshold_curve(x, y)).xaxis) == list(map(str, levels))


@pytest.mark.parametrize("zone", ["America/New_York", "+05:30"])
def test_zoned_times_are_on_their_own_clock(zone):
    pd = pytest.importorskip("pandas")
    x, y = pd.Series(pd.date_range("2024-03-01 09:00", periods=6, freq="h", tz=zone)), BASE > 5
    fit = ef.fit_threshold(x, y)
    for ax in (plot.fit_over_data(fit, x, y), plot.risk_curve(ef.threshold_curve(x, y))):
        assert ax.get_xlabel().endswith(f"({zone})")
        assert {"09:00", "14:00"} <= {*ticks(ax.xaxis)}
    with pytest.raises(TypeError, match="naive times"):
        plot.fit_over_data(fit, x.dt.tz_localize(None), y)


def test_refusals():
    strings, fit = np.where(BASE > 5, "ill", "well"), ef.fit_threshold(BASE, BASE > 5)
    with pytest.raises(ValueError, match="fit predicts False, True, but y holds 'ill', 'well'"):
        plot.fit_over_data(fit, BASE, strings, pos_label="ill")
    with pytest.raises(TypeError, match="holds dates"):
        plot.fit_over_data(fit, COLUMNS["dates"][0], BASE > 5)
    with pytest.raises(TypeError, match="got SelectionFit"):
        plot.fit_over_data(ef.select_best(BASE > 5, [BASE > 1]), BASE, BASE > 5)
    table = np.column_stack([BASE, BASE % 2, BASE % 3])
    with pytest.raises(ValueError, match="3 columns cannot be drawn"):
        plot.fit_over_data(ef.fit_memorizer(table, BASE > 5), table, BASE > 5)


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


@pytest.mark.parametrize(
    ("learner", "pattern", "text"),
    [
        (ef.fit_threshold, "001111", "predict 1 when dose >= 8"),
        (LEARNERS["down"], "110000", "predict 1 when dose <= 2"),
        (ef.fit_threshold, "000000", "never predict 1"),
        (ef.fit_threshold, "111111", "always predict 1"),
        (LEARNERS["segments"], "101100", "predict 1 when dose < 2\nor 8 <= dose < 14"),
        (ef.fit_box, "001100", "predict 1 when 8 <= dose <= 9"),
        (ef.fit_memorizer, "001100", "predict 0, except at 2 stored points"),
        (
            lambda x, y: ef.fit_tree(x.to_frame(), y),
            "110011",
            "predict 1 when dose < 8\nor dose >= 14",
        ),
    ],
)
def test_the_axes_are_named_and_the_rule_is_printed(learner, pattern, text):
    pd = pytest.importorskip("pandas")
    x, y = pd.Series(BASE, name="dose"), pd.Series(map(int, pattern), name="ill")
    ax = plot.fit_over_data(learner(x, y), x, y)
    assert (ax.get_xlabel(), ax.get_ylabel(), legend(ax)) == ("dose", "ill", ["rows", text])


def test_other_rules_in_words():
    x, y = np.arange(10), np.arange(10) % 2
    ax = plot.fit_over_data(ef.fit_segments(x, y, max_cuts=9), x, y)
    assert legend(ax)[1].endswith("or 3 <= x < 4\nor in 3 more ranges")
    ax = plot.fit_over_data(ef.fit_linear(x, 3 - 2 * x, loss="squared"), x, 3 - 2 * x)
    assert legend(ax)[1] == "y = 3 - 2 × x (least squared loss)"


def test_several_rules_share_their_rows_and_differ_in_style():
    ax, y = None, BASE % 2
    for learner in ("up", "down", "segments"):
        ax = plot.fit_over_data(LEARNERS[learner](BASE, y), BASE, y, ax=ax)
    assert (len(ax.collections), len(legend(ax))) == (1, 4)
    assert len({line.get_color() for line in ax.lines}) == 3
    assert len({line.get_linestyle() for line in ax.lines}) == 3


def test_many_rows_are_thinned_and_all_stay_in_view():
    x = np.append(np.arange(49_999.0), 1e6)
    ax = plot.fit_over_data(
        ef.fit_tree(table := np.c_[x, x % 7], y := (x > 9) ^ (x % 7 > 2)), table, y
    )
    counts = [len(rows.get_offsets()) for rows in ax.collections]
    assert (sum(counts), ax.get_xlim()[1] > 1e6) == (5000, True)
    assert legend(ax)[0] == f"True ({counts[0]:,} of {y.sum():,} drawn)"


@pytest.mark.parametrize(("default", "level"), [("well", 0), ("?", -1)])
def test_a_memorizer_has_a_spike_at_each_stored_point(default, level):
    strings = np.where(BASE > 8, "ill", "well")
    fit = ef.fit_memorizer(BASE, strings, default=default)
    ax = plot.fit_over_data(fit, BASE[1:4] + 0.5, strings[1:4], pos_label="ill")
    line, tips = ax.lines
    expected = [[x, x > 8] for x in BASE[strings != default]]
    assert (line.get_ydata()[0], tips.get_xydata().tolist()) == (level, expected)
    assert ticks(ax.yaxis) == ["?", "well", "ill"][level + 1 :]
    assert ticks(plot.fit_over_data(fit, BASE, strings).yaxis)[0] == default


def test_a_memorizer_in_the_plane():
    table = np.column_stack([BASE, BASE % 3])
    (rings,) = plot.fit_over_data(ef.fit_memorizer(table, BASE > 8), table, BASE > 8).lines
    assert sorted(rings.get_xydata().tolist()) == table[BASE > 8].tolist()


@pytest.mark.parametrize("columns", [(0, 1, 2), (2, 0, 0), (1, 1, 2), (0, 2, 0)])
@pytest.mark.parametrize("kind", ["floats", "levels", "dates", "infinite"])
def test_a_tree_shades_the_rows_that_it_flags(kind, columns):
    pd = pytest.importorskip("pandas")
    # Steps of 2 leave room for a midpoint, so that no row lies on an edge.
    steps = 2 * np.random.default_rng(0).integers(8, size=(150, 3))
    root, left, right = steps.T[list(columns)]
    y = np.where(root > 7, right < 11, left > 3)
    convert = {
        "floats": lambda x: x / 3,
        "levels": lambda x: pd.Categorical.from_codes(x, [*"ponmlkjihgfedcba"], ordered=True),
        "dates": lambda x: DAY + x.astype("m8[D]"),
        "infinite": lambda x: np.where(x == 14, np.inf, x),
    }[kind]
    frame = pd.DataFrame(dict(zip("abc", map(convert, steps.T), strict=True)))
    fit = ef.fit_tree(frame, y, midpoint=True)
    ax = plot.fit_over_data(fit, frame, y)
    panels = ax.figure.axes
    assert (fit.errors, len(panels)) == (0, len({*columns}) - 1)
    # Two columns keep the table's order.
    assert ax.get_xlabel() == "abc"[min(columns)]
    for panel in panels:
        boxes = [patch for patch in panel.patches if hasattr(patch, "get_bbox")]
        shaded = [box.get_bbox() for box in boxes if box.get_facecolor()[3]]
        for flagged, rows in zip((True, False), panel.collections, strict=True):
            inside = {any(box.contains(*dot) for box in shaded) for dot in rows.get_offsets()}
            assert inside == {flagged}
    plot.fit_over_data(fit, frame, y, ax=ax)
    drawn = [len(rows.get_offsets()) for panel in ax.figure.axes for rows in panel.collections]
    assert sum(drawn) == 150


@pytest.mark.parametrize("depth", [0, 1])
def test_a_shallow_tree_is_drawn_on_a_line(depth):
    pd = pytest.importorskip("pandas")
    frame = pd.DataFrame({"b": pd.Categorical([*"zzyyxx"], [*"zyx"], ordered=True), "a": 0})
    fit = ef.fit_tree(frame, BASE > 2, depth=depth)
    ax = plot.fit_over_data(fit, frame, BASE > 2)
    assert (ax.get_xlabel(), drawn(ax, [0, 1, 2]).tolist()) == ("b", [1 - depth, 1, 1])
