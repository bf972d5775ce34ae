import numpy as np
import pandas as pd
import pytest

import erm_fast as ef

from . import samples


@pytest.mark.parametrize("kind", ["numbers", "categories"])
def test_evaluate(race, kind):
    x, y = samples.sample("Gaussian", 10**6)
    x = pd.Categorical(x.round(1)) if kind == "categories" else x
    fit = ef.fit_bins(x, y)

    def by_hand():
        return np.bincount(2 * fit.bins(x) + y)[1::2]

    def ours():
        return fit.evaluate(x, y)

    rivals = {"bins(x) and np.bincount": (by_hand, 0.5)}
    race("Bins", f"evaluate, 1e6 {kind}", ours, rivals, lambda result: result.positives)
