import numpy as np
import pytest

pytest.importorskip("sklearn")

from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import GridSearchCV

import erm_fast as ef
from erm_fast.estimators import TreeClassifier

X, Y = load_breast_cancer(return_X_y=True)
NAMES = np.where(Y, "benign", "malignant")


@pytest.mark.parametrize("objective", ["error", "balanced", ef.Cost(fp=0.1, fn=0.3)])
def test_weights_act_as_repeated_rows(objective):
    counts = np.random.default_rng(0).integers(4, size=len(X))
    rows, model = np.repeat(np.arange(len(X)), counts), TreeClassifier(objective=objective)
    weighted = model.fit(X, Y, sample_weight=counts).predict_proba(X)
    assert weighted == pytest.approx(model.fit(X[rows], Y[rows]).predict_proba(X))


def test_probabilities_are_the_shares_in_each_leaf():
    model = TreeClassifier().fit(X, NAMES)
    leaves = model.tree_.leaves(X)
    benign = np.bincount(leaves, Y) / np.bincount(leaves)
    assert model.predict_proba(X) == pytest.approx(np.column_stack([benign, 1 - benign])[leaves])


@pytest.mark.parametrize("pos_label", ["a", "b"])
@pytest.mark.parametrize(
    "objective", ["error", "balanced", ef.Cost(fp=1, fn=3), ef.Cost(fp=0, fn=1)]
)
def test_the_likelier_class_is_the_prediction_under_costs_and_ties(objective, pos_label):
    rng = np.random.default_rng(0)
    for _ in range(8):
        table, y = (
            rng.integers(2, size=(8, 2)),
            rng.permutation([*"aaabbb", *rng.choice([*"ab"], 2)]),
        )
        model = TreeClassifier(objective=objective, pos_label=pos_label).fit(table, y)
        likelier = model.classes_[model.predict_proba(table).argmax(axis=1)]
        assert likelier.tolist() == model.predict(table).tolist()


def test_a_search_over_depths():
    table = np.random.default_rng(0).normal(size=(200, 3))
    search = GridSearchCV(TreeClassifier(), {"depth": [0, 1, 2]}, scoring="roc_auc", cv=3)
    assert search.fit(table, table[:, 0] * table[:, 1] > 0).best_params_ == {"depth": 2}
