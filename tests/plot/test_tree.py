"""A drawn tree says what the fit does, and its nodes can all be read."""

from itertools import combinations

import numpy as np
import pytest

import erm_fast as ef

plt = pytest.importorskip("matplotlib.pyplot")
pd = pytest.importorskip("pandas")

from erm_fast import plot  # noqa: E402


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def nodes(ax):
    ax.figure.canvas.draw()
    return [text for text in ax.texts if text.get_bbox_patch()]


def test_nodes_show_their_tests_and_counts_as_text():
    frame = pd.DataFrame({"$a$": [r"$\x$", "b", "c", "c"], "age": [1, 1, 5, None]})
    ax = plot.tree(ef.fit_tree(frame, ["$_^$", "y", "z", "z"], nan_policy="learn"))
    root, inner, *leaves = nodes(ax)
    assert root.get_text() == "X['$a$'] == '$\\\\x$'\n4 rows\n'$_^$': 1\n'y': 1\n'z': 2"
    assert inner.get_text().splitlines()[:2] == ["X['$a$'] == 'b'", "3 rows"]
    assert [leaf.get_text().split()[1] for leaf in leaves] == ["'$_^$'", "'y'", "'z'"]
    assert leaves[0].get_position()[0] < root.get_position()[0] < inner.get_position()[0]
    assert not root.get_parse_math()


@pytest.mark.parametrize("depth", [0, 4])
@pytest.mark.parametrize("given_axes", [False, True])
def test_nodes_stay_apart_and_within_the_figure(depth, given_axes):
    fit = ef.fit_tree(np.arange(16)[:, None] / 7, np.arange(16), depth=depth)
    ax = plot.tree(fit, ax=plt.subplots(figsize=(12, 5))[1] if given_axes else None)
    boxes = [node.get_bbox_patch().get_window_extent() for node in nodes(ax)]
    assert len(boxes) == 2 ** (depth + 1) - 1
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))
    assert all(ax.figure.bbox.contains(*corner) for box in boxes for corner in box.corners())
    assert nodes(ax)[0].get_text().endswith("others: 13")


def test_it_needs_a_tree():
    with pytest.raises(TypeError, match="must be a TreeFit"):
        plot.tree(ef.fit_threshold([1, 2], [0, 1]))


def test_a_long_threshold_stays_on_one_line():
    days = pd.DataFrame({"day": pd.date_range("2020-06-01", periods=2, tz="UTC")})
    fit = ef.fit_tree(days, [0, 1])
    assert set(fit.to_frame().rule[0].split()) <= set(nodes(plot.tree(fit))[0].get_text().split())


def test_each_row_of_three_classes_lies_on_the_colour_of_its_prediction():
    X = np.random.default_rng(0).random((60, 2))
    y = np.where(X[:, 0] < 0.4, "c", np.where(X[:, 1] < 0.5, "a", "b"))
    ax = plot.fit_over_data(ef.fit_tree(X, y, midpoint=True), X, y)
    leaves = [patch for patch in ax.patches if isinstance(patch, plt.Rectangle)]
    for label, dots in zip("abc", ax.collections, strict=True):
        assert np.array_equal(dots.get_offsets(), X[y == label])
        for dot in dots.get_offsets():
            (leaf,) = (leaf for leaf in leaves if leaf.get_bbox().contains(*dot))
            assert leaf.get_facecolor()[:3] == tuple(dots.get_facecolor()[0, :3])


def test_three_classes_on_one_column_are_steps():
    x, y = np.arange(6)[:, None], list("ccaabb")
    ax = plot.fit_over_data(ef.fit_tree(x, y), x, y)
    places, heights = ax.lines[0].get_data()
    ticks = np.array([tick.get_text() for tick in ax.get_yticklabels()])
    assert ticks[heights[places.searchsorted(x.ravel(), "right") - 1].astype(int)].tolist() == y


def test_what_cannot_be_drawn_over_its_rows_points_to_the_nodes():
    for X, y in (np.arange(9)[:, None], range(9)), (np.eye(5), range(5)):
        with pytest.raises(ValueError, match=r"plot\.tree draws"):
            plot.fit_over_data(ef.fit_tree(X, y, depth=4), X, y)


def test_the_sides_of_a_level_are_named_by_it():
    X = pd.DataFrame({"job": list("bbbbaacc"), "u": [0, 1] * 4, "v": [0, 0, 1, 1, 0, 0, 1, 1]})
    X = pd.concat([X, X.assign(v=1 - X.v)], ignore_index=True)
    y = np.where(X.job == "b", X.u, X.v + 1)
    labels = [ax.get_ylabel() for ax in plot.fit_over_data(ef.fit_tree(X, y), X, y).figure.axes]
    assert labels == ["u, if job == 'b'", "v, if job != 'b'"]
