"""Each row of the guide's table for optbinning's users. Its own side runs if it is installed."""

import numpy as np
import pytest

import erm_fast as ef

pd = pytest.importorskip("pandas")
pytest.importorskip("sklearn")

from erm_fast.estimators import WoEEncoder  # noqa: E402

ROWS = [950, 50, 900, 100, 700, 300, 400, 600, 20, 20, 30, 10]
X, Y = np.repeat([1.0, 2, 3, 4, -9, 2.5], 2).repeat(ROWS), np.tile([0, 1], 6).repeat(ROWS)
STRINGS = np.repeat(list("abcdef"), 2).repeat(ROWS)
ASKED = np.array([1.0, 2, 3, 4])

#: The column, their options, ours, and the rows in each ordinary bin.
CASES = [
    (X, {"monotonic_trend": "ascending"}, {"shape": "increasing"}, [1040, 1000, 1040, 1000]),
    (-X, {"monotonic_trend": "descending"}, {"shape": "decreasing"}, [1000, 1040, 1000, 1040]),
    (-X, {"monotonic_trend": "auto_asc_desc"}, {"shape": "monotone"}, [1000, 1040, 1000, 1040]),
    (X, {"max_n_bins": 2}, {"max_bins": 2}, [2040, 2040]),
    (X, {"min_bin_size": 0.3}, {"min_bin_size": 0.3}, [2040, 2040]),
    (X, {"special_codes": [-9]}, {"special": [-9]}, [1000, 1000, 1040, 1000]),
    (
        STRINGS,
        {"dtype": "categorical", "cat_cutoff": 0.005},
        {"min_level_size": 0.005},
        [1000, 1000, 1040, 1040],
    ),
    (
        X,
        {"user_splits": [2, 4], "user_splits_fixed": [True] * 2},
        {"cuts": [2, 4]},
        [1040, 2040, 1000],
    ),
]


@pytest.mark.parametrize(("x", "theirs", "ours", "rows"), CASES)
def test_our_options(x, theirs, ours, rows):
    fit = ef.fit_bins(x, Y, **ours)
    assert fit.to_frame()["rows"].tolist()[: len(fit.cuts) + 1] == rows


def test_our_members():
    fit = ef.fit_bins(X, Y, special=[-9, 2.5])
    assert (fit.cuts.tolist(), fit.bins(ASKED).tolist()) == ([2, 3, 4], [0, 1, 2, 3])
    assert fit.predict_proba(ASKED).tolist() == [0.05, 0.1, 0.3, 0.6]
    assert fit.transform(ASKED) == pytest.approx([1.92, 1.17, -0.18, -1.43], abs=0.01)
    encoder = WoEEncoder(special=[-9, 2.5]).fit(X[:, None], Y)
    assert encoder.transform(ASKED[:, None]).ravel().tolist() == fit.transform(ASKED).tolist()


@pytest.mark.filterwarnings("ignore")
def test_their_side():
    optbinning = pytest.importorskip("optbinning")
    for x, theirs, _, rows in CASES:
        table = optbinning.OptimalBinning(**theirs).fit(x, Y).binning_table.build()
        assert table["Count"].tolist()[:-3] == rows, theirs
    ours = ef.fit_bins(X, Y, special=[-9, 2.5])
    fit = optbinning.OptimalBinning(special_codes=[-9, 2.5]).fit(X, Y)
    assert fit.splits.tolist() == [1.5, 2.5, 3.5]
    assert fit.transform(ASKED) == pytest.approx(ours.transform(ASKED), abs=0.01)
    assert fit.transform(ASKED, metric="event_rate") == pytest.approx(ours.predict_proba(ASKED))
    assert fit.transform(ASKED, metric="indices").tolist() == ours.bins(ASKED).tolist()
    process = optbinning.BinningProcess(["x"], special_codes=[-9, 2.5]).fit(X[:, None], Y)
    assert process.transform(ASKED[:, None]).ravel() == pytest.approx(fit.transform(ASKED))
