"""The three kernels on pandas columns with text labels, at an everyday size and a large one."""

from functools import partial
from operator import attrgetter

import numpy as np
import pandas as pd
import pytest

import erm_fast as ef

from . import baselines, samples

SECTION = "Headlines"
LABELS = pd.array(["benign", "malignant"], "str")


@pytest.mark.parametrize("n", [10_000, 10_000_000])
def test_threshold(race, n):
    x, y = samples.sample("Gaussian", n)
    score, label = pd.Series(x), pd.Series(LABELS.take(y.astype(int)))

    def by_numpy():
        return baselines.sort_each_class(score.to_numpy(), (label == "malignant").to_numpy())

    ours = partial(ef.fit_threshold, score, label, pos_label="malignant")
    rivals = {"sort each class": (by_numpy, None)}
    race(SECTION, f"Best threshold, {n:,} rows", ours, rivals, attrgetter("errors"))


@pytest.mark.parametrize("n", [10_000, 1_000_000])
def test_counting(race, n):
    y, predictions = samples.predictions(20, n, int)
    label = pd.Series(LABELS.take(y.astype(int)))
    frame = pd.DataFrame({f"model {k}": LABELS.take(row) for k, row in enumerate(predictions)})
    rivals = {
        "`!=` on each column": (lambda: [(frame[name] != label).sum() for name in frame], None),
        "`frame.ne`": (lambda: frame.ne(label, axis=0).sum(), None),
    }
    race(
        SECTION, f"Errors of 20 models, {n:,} rows", partial(ef.count_errors, label, frame), rivals
    )


@pytest.mark.parametrize("n", [10_000, 10_000_000])
def test_lookup(race, n):
    keys, y, queries = samples.keys("random", n)
    label, new = pd.Series(LABELS.take(y.astype(int))), pd.Series(queries)
    fit, index = ef.fit_memorizer(keys, label, pos_label="malignant"), pd.Index(keys)
    # A key that is not found has the place -1, and so gets the last of these.
    answers = np.append(label.to_numpy(object), "benign")

    def by_pandas():
        return answers.take(index.get_indexer(new))

    assert (fit.predict(new) == by_pandas()).all()
    rivals = {"`get_indexer` and `take`": (by_pandas, None)}
    work = f"Memorizer's lookup, {n:,} keys"
    race(SECTION, work, partial(fit.predict, new), rivals, unchecked=rivals)
