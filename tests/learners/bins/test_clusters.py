"""Bins checked on rows that come in clusters."""

import json

import numpy as np
import pandas as pd
import pytest

import erm_fast as ef
from erm_fast.bounds import betting_upper

FIT = ef.fit_bins([0, 1, 2, 3] * 5, [0, 1, 0, 1] * 5, cuts=[1, 2, 3])


def loans(seed):
    """No loan is in the second bin, and some have a value that has no bin."""
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "x": rng.choice([0, 2, 3, np.nan], 300),
            "y": rng.choice([0, 1, np.nan], 300, p=[0.6, 0.3, 0.1]),
            "who": rng.choice([*"abcdefghijklmnopqrstuvwxyz", None], 300),
            "w": rng.integers(0, 4, 300),
        }
    )


@pytest.mark.parametrize("weighted", [False, True])
def test_each_bin_has_the_betting_limits_of_its_clusters_rates(weighted):
    rows = loans(0)
    weights = rows.w if weighted else None
    found = FIT.evaluate(
        rows.x, rows.y, clusters=rows.who, sample_weight=weights, nan_policy="omit"
    )
    frame = found.to_frame(weights_are_counts=weighted)
    rows = rows.loc[rows.index.repeat(rows.w)] if weighted else rows
    assert frame.rows.sum() == len(rows)
    known = rows.dropna(subset=["y", "who"]).fillna({"x": 4})
    assert found.n_clusters == known.who.nunique()
    for i in 0, 2, 3, 4:
        rates = known[known.x == i].groupby("who").y.mean()
        limits = 1 - betting_upper(1 - rates, 0.025), betting_upper(rates, 0.025)
        shown = frame.loc[i, ["clusters", "cluster_rate", "lower", "upper"]].tolist()
        assert shown == pytest.approx([len(rates), rates.mean(), *limits])
    assert frame.loc[1, ["clusters", "lower", "upper"]].tolist() == [0, 0, 1]
    assert ef.from_dict(json.loads(json.dumps(found.to_dict()))) == found
    assert f"in {found.n_clusters} clusters" in repr(found)


def test_the_limits_hold_where_those_of_independent_rows_fail():
    rng, who = np.random.default_rng(0), np.arange(40).repeat(20)
    x, misses = np.zeros(len(who)), np.zeros(2)
    for _ in range(100):
        y = rng.random(len(who)) < rng.beta(0.3, 0.7, 40)[who]
        for i, clusters in enumerate([who, None]):
            first = FIT.evaluate(x, y, clusters=clusters).to_frame().iloc[0]
            misses[i] += not first.lower <= 0.3 <= first.upper
    assert misses[0] <= 5 < 30 <= misses[1]


def test_clusters_need_labels():
    with pytest.raises(ValueError, match="clusters has no effect without y"):
        FIT.evaluate([0, 1], clusters=["a", "b"])
