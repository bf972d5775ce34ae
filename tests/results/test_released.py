"""What a release saved opens in this version, and means the same."""

import json
import pickle
import pkgutil

import pytest

import erm_fast as ef
from erm_fast import losses, simulate
from erm_fast._results.record import Record
from tests.helpers import assert_same
from tests.saved import ANSWERS, SAMPLES, catalogue
from tests.saved.answers import answers_of, short

RESULTS, VALUES = catalogue.results(), catalogue.values()
RECORDED = json.loads(ANSWERS.read_text())


def stored(name):
    return pickle.loads((SAMPLES / f"{name}.pickle").read_bytes())


REFERENCES = stored("references")


def assert_answers_as_it_did(name, item):
    answers, then = answers_of(name, item), RECORDED[name]
    # A field may since have become a property.
    answers |= {key: short(getattr(item, key)) for key in then.keys() - answers.keys()}
    assert {key: answers[key] for key in then} == then


@pytest.mark.parametrize("name", RESULTS)
def test_results(name):
    result = ef.from_dict(json.loads((SAMPLES / f"{name}.json").read_text()))
    assert_answers_as_it_did(name, result)
    assert_same(stored(name), result)
    assert_same(ef.from_dict(result.to_dict()), result)
    assert repr(result)
    assert str(result)


def test_the_first_samples_of_format_1():
    records = json.loads((SAMPLES.parent / "format_1.json").read_text())
    pickled = pickle.loads((SAMPLES.parent / "format_1.pickle").read_bytes())
    for name, record in records.items():
        assert pickled[name] == ef.from_dict(record)
        # Solvers may differ in their last digits between versions of SciPy.
        assert_same(pickled[name], stored(name.replace(" ", "_")), rel=1e-7)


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
    for name in catalogue.estimators():
        assert_answers_as_it_did(name, old := stored(name))
        assert repr(old)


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
