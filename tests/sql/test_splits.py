import numpy as np
import pytest

import erm_fast as ef

pd = pytest.importorskip("pandas")
pytest.importorskip("pyarrow")
Y = [0.1, 0.2, 0.4, 7, 8.5, 1 / 3]


@pytest.mark.parametrize("midpoint", [False, True])
@pytest.mark.parametrize("dtype", ["f8", "f4", "i8"])
def test_a_split_gives_its_means(database, dtype, midpoint):
    x = (np.array([1, 12, 23, 37, 44, 2]) / 10).astype(dtype)
    fit = ef.fit_split(x, Y, midpoint=midpoint)
    new = np.ma.array(np.r_[x, fit.threshold, x[:1]], mask=[False] * 7 + [True])
    found = database.run(fit.to_sql(database.dialect, columns="dose"), {"dose": new})
    assert found == [*fit.predict(new[:-1]).tolist(), None]
    assert len(set(found)) == 3


def test_a_split_of_levels(database):
    levels = ["low", "o'mid", "high"]
    x = pd.Categorical.from_codes([0, 0, 0, 1, 2, 0], levels, ordered=True)
    fit = ef.fit_split(x, Y)
    found = database.run(fit.to_sql(database.dialect, columns="stage"), {"stage": [*levels, "?"]})
    assert found == [fit.means[0], fit.means[1], fit.means[1], None]


def test_survival_has_no_prediction_to_write():
    with pytest.raises(TypeError, match="censored outcome"):
        ef.fit_split([1, 2, 3], ef.Survival([3, 2, 1], [1, 0, 1])).to_sql(columns="x")
