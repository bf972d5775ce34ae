"""Other libraries that are too old, or not yet fully imported."""

import sys
import types

import numpy as np
import pytest

import erm_fast as ef
from erm_fast._inputs.adapters import dispatch

COLUMNS = {"pandas": "Series", "polars": "Series", "pyarrow": "array"}


@pytest.fixture(params=dispatch.OLDEST)
def library(request):
    dispatch.reader_of.cache_clear()
    return pytest.importorskip(request.param)


def fit(library):
    return ef.fit_threshold(getattr(library, COLUMNS[library.__name__])([1.0, 2.0]), [0, 1])


def test_an_old_release_is_named_and_still_read(library, monkeypatch):
    name = library.__name__
    monkeypatch.setattr(library, "__version__", "0.20.31")
    message = f"needs {name} {dispatch.OLDEST[name]} or later.*{name} 0.20.31.*--upgrade {name}"
    with pytest.warns(UserWarning, match=message) as warnings:
        assert fit(library).threshold == 2
    assert {warning.filename for warning in warnings} == {__file__}


def test_an_old_release_that_holds_none_of_the_data_is_no_matter(library, monkeypatch):
    monkeypatch.setattr(library, "__version__", "0.20.31")
    assert ef.fit_threshold([1.0, 2.0], [0, 1]).threshold == 2


@pytest.mark.parametrize("version", ["{}", "{}+local", "100.0.0rc1", "100.0.0.dev0+12.gabc"])
def test_a_new_enough_release_gives_no_warning(library, version, monkeypatch):
    monkeypatch.setattr(library, "__version__", version.format(dispatch.OLDEST[library.__name__]))
    assert fit(library).threshold == 2


@pytest.mark.parametrize("name", dispatch.OLDEST)
def test_a_library_that_another_thread_is_importing(name, monkeypatch):
    monkeypatch.setitem(sys.modules, name, types.ModuleType(name))
    assert ef.fit_threshold([1.0, 2.0], ["no", "yes"], pos_label="yes").threshold == 2


def test_pandas_strings_that_differ_after_a_nul_stay_apart():
    pd = pytest.importorskip("pandas")
    strings = np.array(["a", "a\0", "a\0b"], object)
    predicted = pd.Categorical.from_codes([0, 1, 2], pd.Index(strings, dtype=object))
    assert ef.count_errors(strings, predicted) == 0
    groups = pd.Series(strings.repeat(2), dtype="string[python]")
    assert len(ef.fit_thresholds([1, 2] * 3, [0, 1] * 3, groups=groups, min_class_size=1)) == 3
