import numpy as np
import pandas as pd
import pytest

from erm_fast._inputs.binary import BinarySample

X = np.array([1.0, 2, 3, 4, 5])
Y = np.array(["no", "yes", "no", "yes", "yes"])


def sample(x=X, y=Y, weights=None, nan_policy="raise"):
    return BinarySample(x, y, weights, "yes", nan_policy, None)


def test_clusters_are_numbered_in_the_order_of_their_labels():
    assert sample().read_clusters(["c", "a", "c", "b", "a"]).tolist() == [2, 0, 2, 1, 0]


def test_several_columns_name_a_cluster_together():
    labels = pd.DataFrame({"site": list("aabbb"), "patient": [1, 2, 1, 1, 2]})
    assert sample().read_clusters(labels).tolist() == [0, 1, 2, 2, 3]


def test_a_row_with_no_cluster_is_refused_or_dropped():
    labels = ["a", None, "b", "b", "a"]
    with pytest.raises(ValueError, match=r"clusters has 1 missing.*omit"):
        sample().read_clusters(labels)
    with pytest.raises(ValueError, match=r"clusters has 5 missing.*Fill them in\.$"):
        sample(nan_policy="omit").read_clusters([np.nan] * 5)
    lenient = sample(nan_policy="omit")
    assert lenient.read_clusters(labels).tolist() == [0, -1, 1, 1, 0]
    complete = lenient.complete()
    assert complete.columns[0].tolist() == [1, 3, 4, 5]
    assert complete.sample_size.n_dropped == 1
    assert lenient.positives(complete).tolist() == [False, False, True, True]


def test_a_cluster_with_no_row_in_use_leaves_no_gap():
    lenient = sample([np.nan, 2, 3, 4, 5], weights=[1, 1, 0, 1, 1], nan_policy="omit")
    assert lenient.read_clusters([10, 20, 30, 40, 20]).tolist() == [-1, 0, -1, 1, 0]


def test_clusters_that_may_not_be_what_was_meant_are_refused():
    with pytest.raises(ValueError, match="clusters has length 4"):
        sample().read_clusters([1, 1, 2, 2])
    with pytest.raises(ValueError, match=r"'North'.*'north'|'north'.*'North'"):
        sample().read_clusters(["North", "north", "b", "b", "b"])
    with pytest.raises(ValueError, match="different pandas indexes"):
        sample(pd.Series(X)).read_clusters(pd.Series([1, 1, 2, 2, 3])[::-1])


def test_dask_is_refused_by_name():
    da = pytest.importorskip("dask.array")
    labels = np.arange(5)
    with pytest.raises(TypeError, match="clusters= does not stream"):
        sample().read_clusters(da.from_array(labels))
    lazy = BinarySample(da.from_array(X), da.from_array(X > 2), None, None, "raise", None)
    with pytest.raises(TypeError, match="clusters= does not stream"):
        lazy.read_clusters(labels)
