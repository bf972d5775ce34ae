"""What a release saved opens in this version, and means the same."""

import json
import pickle
import pkgutil

import numpy as np
import pytest

import erm_fast as ef
from erm_fast import losses, simulate
from erm_fast._results.record import Record
from tests.helpers import assert_same
from tests.saved import SAMPLES, catalogue

RESULTS, VALUES = catalogue.results(), catalogue.values()


def stored(name):
    return pickle.loads((SAMPLES / f"{name}.pickle").read_bytes())


REFERENCES = stored("references")


def assert_as_built_today(result, name):
    # Solvers and special functions may differ in their last digits between versions of SciPy.
    assert_same(result, RESULTS[name], rel=1e-7)


@pytest.mark.parametrize("name", RESULTS)
def test_results(name):
    result = ef.from_dict(json.loads((SAMPLES / f"{name}.json").read_text()))
    assert_as_built_today(result, name)
    assert stored(name) == result


def test_the_first_samples_of_format_1():
    records = json.loads((SAMPLES.parent / "format_1.json").read_text())
    pickled = pickle.loads((SAMPLES.parent / "format_1.pickle").read_bytes())
    for name, record in records.items():
        assert pickled[name] == ef.from_dict(record)
        assert_as_built_today(pickled[name], name.replace(" ", "_"))


def test_every_kind_of_result_has_a_sample():
    assert {type(result).__name__ for result in RESULTS.values()} == set(Record._kinds)


def behaviour(value):
    x, y = catalogue.X, catalogue.Y
    match value:
        case losses.Loss():
            return value, value(y, x / 32).tolist()
        case simulate.Distribution():
            return value, value.bayes_risk, value.sample(5)[0].tolist()
        case simulate.Experiment():
            return repr(value), value.true_risk.round(9).tolist()
        case ef.Cost() | ef.FBeta():
            return value, ef.fit_threshold(x, y, objective=value)
        case Exception():
            return type(value), value.args
    return value(x, y) if hasattr(value, "keywords") else value(x).tolist()


@pytest.mark.parametrize("name", VALUES)
def test_values(name):
    assert behaviour(stored(name)) == behaviour(VALUES[name])


@pytest.mark.filterwarnings("ignore:Trying to unpickle estimator")
def test_estimators():
    pytest.importorskip("sklearn")
    for name, model in catalogue.estimators().items():
        old = stored(name)
        assert repr(old) == repr(model)
        for method in ("predict", "decision_function", "transform"):
            if hasattr(model, method):
                outputs = (getattr(m, method)(catalogue.TABLE) for m in (old, model))
                if method == "decision_function":
                    outputs = map(np.sign, outputs)
                np.testing.assert_array_equal(*outputs, err_msg=f"{name}.{method}")


@pytest.mark.parametrize("name", REFERENCES)
def test_references(name):
    pytest.importorskip(
        {"plot": "matplotlib", "estimators": "sklearn"}.get(name.split(".")[0], "os")
    )
    assert pickle.loads(REFERENCES[name]) is pkgutil.resolve_name(f"erm_fast.{name}")


def test_no_sample_is_left_untested():
    names = {path.stem for path in SAMPLES.iterdir()} - {*RESULTS, *VALUES, "references"}
    pytest.importorskip("sklearn")
    assert names == set(catalogue.estimators())
