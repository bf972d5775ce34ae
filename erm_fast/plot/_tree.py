"""A tree, drawn as its nodes."""

import textwrap

import matplotlib.pyplot as plt
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.text import Text

from erm_fast._learners.tree.result import TreeFit
from erm_fast._results import rule_text
from erm_fast._results.rule_model import Region
from erm_fast.plot._canvas import CURVES, as_text, expect

_FONT_POINTS = 9
#: Characters in a line of a node.
_WIDTH = 24
#: A node of a tree with more classes lists just its largest, and then the rest together.
_LISTED = 4
#: In inches, between nodes that are side by side, and between levels.
_GAPS = 0.15, 0.45


def tree(fit: TreeFit, *, ax: Axes | None = None) -> Axes:
    """A tree's nodes, each with its rows of every class. Rows that pass a node's test go left.

    A leaf has the colour of the class that it predicts.

    Parameters
    ----------
    fit : TreeFit
        From `fit_tree`, or the `tree_` of a `TreeClassifier`.
    ax : Axes, optional
        Where to draw; the text shrinks to fit. By default, a new figure is sized for the tree.

    Returns
    -------
    Axes

    Examples
    --------
    >>> from erm_fast import fit_tree
    >>> ax = tree(fit_tree([[1], [2], [3]], ["a", "b", "c"]))
    >>> ax.texts[0].get_text().splitlines()[:2]
    ['X[:, 0] < 2', '3 rows']
    """
    expect("fit", fit, TreeFit, "a TreeFit, such as a TreeClassifier's tree_")
    is_new = ax is None
    ax = plt.figure().add_axes((0, 0, 1, 1)) if ax is None else ax
    ax.set_axis_off()
    leaves = fit._leaf_places()
    boxes = {place: _draw_node(ax, fit, place) for place in (*fit._places, *leaves)}
    inches = ax.figure.dpi_scale_trans.inverted()
    sizes = [box.get_window_extent().transformed(inches).size for box in boxes.values()]
    cell = [max(size[axis] for size in sizes) + 0.15 + _GAPS[axis] for axis in (0, 1)]
    xs = _lay_out(fit, 0)
    least, most = min(xs.values()), max(xs.values())
    ax.set(xlim=(least - 0.5, most + 0.5), ylim=(fit.depth + 0.5, -0.5))
    needed = (most - least + 1) * cell[0], (fit.depth + 1) * cell[1]
    if is_new:
        plt.gcf().set_size_inches(needed)
    room = ax.get_window_extent().transformed(inches).size
    points = _FONT_POINTS * min(1, room[0] / needed[0], room[1] / needed[1])
    for place, box in boxes.items():
        x, level = xs[place], (place + 1).bit_length() - 1
        box.set(position=(x, level), fontsize=points)
        if place:
            parent = xs[(place - 1) // 2]
            ax.plot([parent, x, x], [level - 0.5, level - 0.5, level], color="0.5", lw=1, zorder=1)
            ax.plot([parent, parent], [level - 1, level - 0.5], color="0.5", lw=1, zorder=1)
            answer, side = ("yes", "left") if place % 2 else ("no", "right")
            ax.text(x, level - 0.5, answer, ha=side, va="bottom", fontsize=points, color="0.3")
    return ax


def _lay_out(fit: TreeFit, place: int) -> dict[int, float]:
    """Each node's distance from this one. Subtrees are as close as their levels allow."""
    if place not in fit._places:
        return {place: 0}
    left, right = _lay_out(fit, 2 * place + 1), _lay_out(fit, 2 * place + 2)
    apart = 1 + max(
        left[a] - right[b]
        for a in left
        for b in right
        if (a + 1).bit_length() == (b + 1).bit_length()
    )
    moved = {a: x - apart / 2 for a, x in left.items()} | {
        b: x + apart / 2 for b, x in right.items()
    }
    return {place: 0, **moved}


def _draw_node(ax: Axes, fit: TreeFit, place: int) -> Text:
    masses, colour = fit._masses_at(place), (1.0, 1.0, 1.0)
    if place in fit._places:
        test = Region((fit._conditions()[2 * place + 1],), None)
        heading = rule_text.where(fit._model(), test, fit._titles())
    else:
        k = int(fit._predictions[fit._leaf_places().index(place)])
        heading = f"predict {fit._class_text(k)}"
        red, green, blue = (0.7 + 0.3 * part for part in to_rgb(CURVES[k % len(CURVES)]))
        colour = red, green, blue
    classes = fit._sorted_classes().tolist()
    if len(classes) > _LISTED:
        classes = sorted((k for k in classes if masses[k]), key=lambda k: -masses[k])
    shown = classes if len(classes) <= _LISTED else classes[: _LISTED - 1]
    counts = [(fit._class_text(k), masses[k]) for k in shown]
    counts += [("others", masses[classes[len(shown) :]].sum())] * (shown != classes)
    form = "," if masses.dtype.kind == "i" else ",.6g"
    lines = [heading, fit._size_text(masses.sum()), *(f"{n}: {mass:{form}}" for n, mass in counts)]
    # A threshold that was broken across lines would read as two numbers.
    wrapper = textwrap.TextWrapper(_WIDTH, break_long_words=False, break_on_hyphens=False)
    wrapped = map(wrapper.fill, lines)
    frame = {"boxstyle": "round,pad=0.45", "facecolor": colour, "edgecolor": "0.4"}
    box = ax.text(0, 0, "\n".join(wrapped), ha="center", va="center", bbox=frame)
    box.set_fontsize(_FONT_POINTS)
    as_text(box)
    return box
