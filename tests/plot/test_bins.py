import numpy as np
import pytest

pytest.importorskip("matplotlib")
pytest.importorskip("pandas")

import pandas as pd

import erm_fast as ef
from erm_fast import plot

X, Y = [1, 1, 2, None] * 60, [0, 0, 1, 1, 0, 0, 1, 0] * 30


def test_it_draws_the_table():
    fit = ef.fit_bins(X, Y, special=[-1])
    ax, table = plot.bins(fit, delta=0.1), fit.to_frame(0.1)
    np.testing.assert_array_equal(ax.lines[0].get_xdata(), table["rate"])
    drawn = [segment[:, 0].tolist() for segment in ax.collections[0].get_segments()]
    assert drawn == table.dropna()[["lower", "upper"]].to_numpy().tolist()
    assert [text.get_text() for text in ax.get_yticklabels()] == table["bin"].tolist()
    assert ax.child_axes[0].get_yticklabels()[0].get_text() == f"50.0%, {fit.woe[0]:+.2f}"
    assert "90% limits" in [text.get_text() for text in ax.get_legend().get_texts()]


def test_no_limits_are_drawn_where_there_are_none():
    assert not plot.bins(ef.fit_bins(X, Y), delta=None).collections
    assert not plot.bins(ef.fit_bins(X, Y, sample_weight=np.ones(240))).collections


def test_dollars_are_not_mathematics():
    x = pd.Series([r"$\a$", r"$\b$"] * 20, name=r"$\c$")
    ax = plot.bins(ef.fit_bins(x, [0, 1] * 20))
    ax.figure.canvas.draw()
    assert [text.get_text() for text in ax.get_yticklabels()] == [r"$\a$", r"$\b$"]


def test_another_fit_is_refused():
    with pytest.raises(TypeError, match="fit_bins"):
        plot.bins(ef.fit_threshold([1, 2], [0, 1]))
