import numpy as np
import pytest

import erm_fast as ef

plot = pytest.importorskip("erm_fast.plot")


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_survival_shows_the_statistic_and_both_curves():
    y = ef.Survival([9, 7, 8, 6, 3, 1, 2, 7], [0, 1, 1, 0, 1, 1, 1, 0])
    report = ef.report_split(range(8), y, min_share=0.5, name="dose")
    left, right = plot.report(report)
    path, cut, critical = left.lines
    assert path.get_xydata().tolist() == [[4, report.statistics[0]]]
    assert (cut.get_xdata()[0], critical.get_ydata()[0]) == (4, report.critical_value)
    low, marks, high, _ = right.lines
    assert low.get_ydata() == pytest.approx([1, 1, 2 / 3, 1 / 3, 1 / 3])
    assert marks.get_xdata().tolist() == [6, 9]
    assert high.get_xydata().tolist() == [[0, 1], [1, 0.75], [2, 0.5], [3, 0.25], [7, 0.25]]
    assert legend(right) == ["dose < 4 (n = 4, 2 events)", "dose >= 4 (n = 4, 3 events)"]


def test_numbers_show_the_rows_and_both_means():
    left, right = plot.report(ef.report_split([1, 2, 3, 4], [1, 2, 7, 9], name="_$a$ $"))
    assert [line.get_ydata().tolist() for line in right.lines[:4]] == [
        [1, 2],
        [1.5, 1.5],
        [7, 9],
        [8, 8],
    ]
    assert legend(right)[0] == "_$a$ $ < 3 (n = 2, mean 1.5)"
    left.figure.canvas.draw()


def test_every_kind_of_marker_can_be_drawn():
    pd = pytest.importorskip("pandas")
    levels = pd.Categorical.from_codes([0, 1, 2, 2], ["i", "ii", "iii"], ordered=True)
    days = pd.date_range("2020-01-01", periods=4, tz="Asia/Tokyo")
    for x in levels, days, [False, False, True, True], [-np.inf, 0, np.inf, np.inf]:
        left, right = plot.report(ef.report_split(x, [1, 2, 7, 9], repeats=99))
        left.figure.canvas.draw()
        assert all(np.isfinite(line.get_xydata()).all() for line in (*left.lines, *right.lines))


def test_it_needs_two_axes():
    axes = pytest.importorskip("matplotlib.pyplot").subplots(1, 3)[1]
    report = ef.report_split([1, 2, 3], [1, 2, 9])
    assert plot.report(report, ax=axes[:2]).tolist() == axes[:2].tolist()
    with pytest.raises(ValueError, match="two axes"):
        plot.report(report, ax=axes)


def test_a_split_of_numbers_is_drawn_over_its_rows():
    x, y = [1.0, 2.0, 3.0, 4.0], [1.0, 2.0, 7.0, 9.0]
    ax = plot.fit_over_data(ef.fit_split(x, y), x, y)
    assert any(set(line.get_ydata()) == {1.5, 8} for line in ax.lines)
