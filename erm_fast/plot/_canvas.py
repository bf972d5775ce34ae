"""The axes, colours and legends that all figures share."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes

SAMPLE, BOUND, TRUTH, RULE = "#0072B2", "#E69F00", "#009E73", "#D55E00"


def new_axes(ax: Axes | None, xlabel: str, ylabel: str) -> Axes:
    ax = plt.subplots(figsize=(6.4, 4), layout="constrained")[1] if ax is None else ax
    ax.set(xlabel=xlabel, ylabel=ylabel)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def add_legend(ax: Axes, loc: Any = "best") -> Axes:
    ax.legend(loc=loc, framealpha=0.9, edgecolor="none")
    return ax


def add_legend_above(ax: Axes) -> Axes:
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, frameon=False)
    return ax


def expect(name: str, value: object, kind: Any, wanted: str) -> None:
    if not isinstance(value, kind):
        raise TypeError(f"{name} must be {wanted}; got {type(value).__name__}.")


def drawable(values: Any) -> Any:
    return values.astype(np.float64) if values.dtype.kind in "bm" else values
