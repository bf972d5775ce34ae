"""A caller's names and labels are shown as they are."""

import numpy as np
import pytest

import erm_fast as ef

plot = pytest.importorskip("erm_fast.plot")
plt = pytest.importorskip("matplotlib.pyplot")
pd = pytest.importorskip("pandas")

pytestmark = pytest.mark.parametrize("name", ["spend_$_per_$_income", "_hidden", "$5-$9", r"a\$b"])
POSITIVE = np.array([False, False, True, True])


def shown(ax, texts):
    """The strings, once it is checked that none will be read as mathematics."""
    ax.figure.canvas.draw()
    assert not any("$" in text.get_text() and text.get_parse_math() for text in texts)
    return [text.get_text() for text in texts]


def test_on_a_line(name):
    frame = pd.DataFrame({name: pd.Categorical([name, name, "z", "z"], [name, "z"], ordered=True)})
    y = np.where(POSITIVE, name, "no")
    fit = ef.fit_stump(frame, y, pos_label=name)
    ax = plot.fit_over_data(fit, frame, y)
    texts = [ax.xaxis.label, *ax.get_xticklabels(), *ax.get_yticklabels()]
    assert shown(ax, texts) == [name, name, "z", "no", name]
    ax = plot.roc(ef.threshold_curve(frame[name], POSITIVE), fit)
    assert shown(ax, ax.get_legend().get_texts())[-1] == f"X[{name!r}] >= 'z'"


def test_in_a_plane(name):
    frame, y = pd.DataFrame({"a": range(4), name: range(4)}), np.where(POSITIVE, name, "_no")
    ax = plot.fit_over_data(ef.fit_box(frame, y, pos_label=name), frame, y)
    texts = [ax.yaxis.label, *ax.get_legend().get_texts()]
    rule = f"predict {name} when 2 <= a <= 3 and 2 <= {name} <= 3"
    assert [" ".join(text.split()) for text in shown(ax, texts)] == [name, name, "_no", rule]
    assert len(ax.legend().get_texts()) == 3
    ax.figure.canvas.draw()


def test_the_name_of_a_loss_beside_the_callers_own_mathematics(name):
    def loss(y, h):
        return abs(y - h)

    loss.__name__ = name
    ax = plt.subplots()[1]
    ax.plot([0], label=r"$\alpha$")
    own, ours = plot.margin_losses([loss], ax=ax).get_legend().get_texts()
    assert own.get_parse_math()
    assert shown(ax, [ours]) == [name]
