"""Whatever can be built can be reopened, whichever type of number or string its options were."""

import json
import pickle

import numpy as np
import pytest

import erm_fast as ef
from tests.helpers import assert_same, through_json
from tests.saved import SAMPLES
from tests.saved.option_types import FORMS, RESULTS, STRINGS, TABLE, converter, estimators

pytest.importorskip("pandas")
pytest.importorskip("sklearn")
STORED = sorted((SAMPLES.parent / "typed_options").iterdir())
#: A column is named by its str(), which for a member of a plain Enum is not its value.
NAMED = {"stump_names", "selection_names", "memorizer_names", "box", "linear"}


def fitted(name, form="plain"):
    return estimators()[name](converter(form)).fit(TABLE, STRINGS)


@pytest.mark.parametrize("name", RESULTS)
def test_results(name):
    plain = RESULTS[name](converter("plain"))
    for form in FORMS:
        result = RESULTS[name](converter(form))
        assert_same(ef.from_dict(through_json(result.to_dict())), result)
        assert_same(pickle.loads(pickle.dumps(result)), result)
        if not (form == "enum" and name in NAMED):
            assert_same(result, plain)


@pytest.mark.parametrize("name", estimators())
def test_estimators(name):
    plain = fitted(name)
    for form in FORMS:
        restored = pickle.loads(pickle.dumps(fitted(name, form)))
        np.testing.assert_array_equal(restored.predict(TABLE), plain.predict(TABLE))


@pytest.mark.filterwarnings("ignore:Trying to unpickle estimator")
@pytest.mark.parametrize("path", STORED, ids=lambda path: path.name)
def test_files_that_the_first_release_wrote(path):
    name, content = path.stem.split("-")[0], path.read_bytes()
    old = ef.from_dict(json.loads(content)) if path.suffix == ".json" else pickle.loads(content)
    if name in RESULTS:
        assert_same(old, RESULTS[name](converter("plain")))
        return
    model = fitted("segments")
    if name == "estimator_segments":
        np.testing.assert_array_equal(old.predict(TABLE), model.predict(TABLE))
        np.testing.assert_array_equal(old.transform(TABLE), model.transform(TABLE))
        old = old.certificate_
    assert_same(old, model.certificate_, rel=1e-7)
