import numpy as np
import pytest

pytest.importorskip("sklearn")

from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import GridSearchCV
from sklearn.tree import DecisionTreeClassifier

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


def test_missing_values_in_an_array_follow_the_policy():
    X, y = np.array([[np.nan], [1.0], [2.0]]), [0, 0, 1]
    assert TreeClassifier(nan_policy="learn").fit(X, y).tree_.n == 3
    assert TreeClassifier(nan_policy="omit").fit(X, y).tree_.n == 2
    with pytest.raises(ValueError, match="NaN"):
        TreeClassifier(nan_policy="raise").fit(X, y)


def test_a_raw_frame_of_three_classes():
    pd = pytest.importorskip("pandas")
    jobs, ages = ["cook", "clerk", "nurse", None] * 6, [20, 30, None, 50, 60, 70] * 4
    frame = pd.DataFrame({"idle": 0, "job": jobs, "age": ages})
    y = pd.Series(np.where(frame["job"] == "cook", "a", np.where(frame["age"] > 40, "b", "c")))
    model = TreeClassifier().fit(frame, y)
    assert model.tree_.rules() == ef.fit_tree(frame, y, nan_policy="learn").rules()
    assert model.score(frame, y) == 1
    assert model.predict_proba(frame).tolist() == pd.get_dummies(y).to_numpy().tolist()
    assert model.predict(frame.assign(job="pilot", age=99)).tolist() == ["b"] * 24
    assert (model.feature_importances_ > 0).tolist() == [False, True, True]
    with pytest.raises(ValueError, match='nan_policy="learn"'):
        TreeClassifier(nan_policy="raise").fit(frame, y)
    assert TreeClassifier(nan_policy="omit").fit(frame, y).tree_.n_dropped == 10
    for options in {"pos_label": "a"}, {"objective": ef.Cost(fn=2)}:
        with pytest.raises(ValueError, match="Only binary"):
            TreeClassifier(**options).fit(frame, y)


@pytest.mark.parametrize("weights", [[1, 0, 1, 1], [0, 0, 1, 1], [0, 0, 1, 0], [0, 1, 0, 0]])
def test_a_class_of_no_weight_has_no_probability(weights):
    table = [[0], [1], [2], [3]]
    model = TreeClassifier().fit(table, [0, 1, 5, 7], sample_weight=weights)
    shares, used = model.predict_proba(table), np.array(weights, bool)
    assert shares[used].tolist() == np.eye(4)[used].tolist()
    assert not shares[:, ~used].any()


def test_importances_are_scikit_learns_on_the_same_tree():
    table = np.random.default_rng(0).integers(2, size=(300, 4))
    y = np.where(table[:, 2], 2 * table[:, 0], 1)
    expected = DecisionTreeClassifier().fit(table, y).feature_importances_
    assert TreeClassifier().fit(table, y).feature_importances_ == pytest.approx(expected)
    assert TreeClassifier(depth=0).fit(table, y).feature_importances_.tolist() == [0] * 4


def test_the_options_reach_the_search():
    assert TreeClassifier(split_cost=0.05).fit(X, Y).tree_.n_splits == 1
    assert not TreeClassifier(depth=4, time_limit=0).fit(X, Y).tree_.is_optimal
