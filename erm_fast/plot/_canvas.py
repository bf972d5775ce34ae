"""The axes, colours, text and legends that all figures share."""

from collections.abc import Iterable, Sequence
from typing import Any

import matplotlib.pyplot as plt
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.text import Text

SAMPLE, BOUND, TRUTH, RULE = "#0072B2", "#E69F00", "#009E73", "#D55E00"
#: For several curves on one axes. Those with weak colour vision can tell them apart.
CURVES = SAMPLE, RULE, TRUTH, "#CC79A7", BOUND, "#56B4E9", "#000000", "#999999"
#: A zero-width space, which starts a label that `literal` has escaped.
_ESCAPED = "\u200b"


def new_axes(ax: Axes | None, xlabel: str = "", ylabel: str = "") -> Axes:
    ax = plt.subplots(figsize=(6.4, 4), layout="constrained")[1] if ax is None else ax
    ax.set(xlabel=xlabel, ylabel=ylabel)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def as_text(text: Text) -> None:
    """Show the caller's text as it is. Matplotlib reads a pair of dollars as mathematics."""
    if "$" in text.get_text():
        text.set(parse_math=False, usetex=False)


def set_text_ticks(axis: Axis, positions: Iterable[float], strings: Sequence[str]) -> None:
    axis.set_ticks(list(positions), strings)
    for text in axis.get_ticklabels():
        as_text(text)


def literal(label: object) -> str:
    """The caller's text as an artist's label, safe in any legend, even one that they make.

    A legend leaves out a label that starts with an underscore.
    """
    string = str(label)
    if "$" in string or string[:1] in ("", "_", _ESCAPED):
        return _ESCAPED + string.replace("$", r"\$")
    return string


def _legend(ax: Axes, **options: Any) -> Axes:
    for text in ax.legend(**options).get_texts():
        if (label := text.get_text()).startswith(_ESCAPED):
            text.set_text(label[1:].replace(r"\$", "$"))
            as_text(text)
    return ax


def add_legend(ax: Axes, loc: str = "best") -> Axes:
    return _legend(ax, loc=loc, framealpha=0.9, edgecolor="none")


def add_legend_above(ax: Axes, ncols: int = 3) -> Axes:
    return _legend(ax, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=ncols, frameon=False)


def expect(name: str, value: object, kind: Any, wanted: str) -> None:
    if not isinstance(value, kind):
        raise TypeError(f"{name} must be {wanted}; got {type(value).__name__}.")
