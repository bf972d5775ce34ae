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
