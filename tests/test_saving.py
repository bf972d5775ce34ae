import contextlib
import copy
import dataclasses
import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import erm_fast as ef
from erm_fast import _record

from . import awkward, saved

RESULTS = saved.results()
FOLDER = Path(saved.__file__).parent


def through_json(data):
    return json.loads(json.dumps(data, allow_nan=False))


def assert_same(new, old, rel=0):
    """Field by field, without trusting the results' own equality."""
    assert type(new) is type(old)
    if isinstance(old, _record.Record):
        for field in dataclasses.fields(old):
            assert_same(getattr(new, field.name), getattr(old, field.name), rel)
        assert rel or repr(new) == repr(old)
    elif isinstance(old, tuple) or getattr(old, "dtype", None) == np.dtype(object):
        for pair in zip(new, old, strict=True):
            assert_same(*pair, rel)
    elif rel and np.asarray(old).dtype == np.float64:
        assert new == pytest.approx(old, rel=rel)
    elif isinstance(old, np.ndarray | np.generic):
        assert (new.dtype, new.tobytes()) == (old.dtype, old.tobytes())
    else:
        assert new == old


@pytest.mark.parametrize("name", RESULTS)
def test_round_trips_are_bit_for_bit(name):
    result = RESULTS[name]
    for restored in (
        ef.from_dict(through_json(result.to_dict())),
        pickle.loads(pickle.dumps(result)),
    ):
        assert_same(restored, result)
        assert (restored, hash(restored)) == (result, hash(result))


@pytest.mark.parametrize("name", RESULTS)
def test_format_1_still_opens(name):
    record = json.loads((FOLDER / "format_1.json").read_text())[name]
    assert pickle.loads((FOLDER / "format_1.pickle").read_bytes())[name] == ef.from_dict(record)
    # Solvers and special functions may differ in their last digits between versions of SciPy.
    assert_same(ef.from_dict(record), RESULTS[name], rel=1e-7)


def test_every_kind_of_result_has_a_stored_sample():
    assert {type(r).__name__ for r in RESULTS.values()} | {"Guarantee"} == set(
        _record.Record._kinds
    )


@given(awkward.samples(), st.integers(0, 4))
def test_restored_rules_predict_the_same(sample, which):
    x, y, weights = sample
    learner = [
        ef.fit_threshold,
        ef.fit_memorizer,
        ef.fit_box,
        lambda x, y, **options: ef.fit_segments(x, y, max_cuts=3, **options),
        lambda x, y, **options: ef.fit_grid(x, y, x, **options),
    ][which]
    fit = learner(x, y, sample_weight=weights)
    restored = ef.from_dict(through_json(fit.to_dict()))
    assert_same(restored, fit)
    assert_same(restored.predict(x), fit.predict(x))


def test_json_tools_may_reorder_keys_and_drop_a_trailing_zero():
    fit = ef.fit_threshold([1.0, 2.0], [0, 1])
    text = json.dumps(fit.to_dict(), sort_keys=True).replace(".0", "")
    assert ef.from_dict(json.loads(text)) == fit


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 2}, "newer"),
        ({"format": None}, "not a saved"),
        ({"tp": 5}, "damaged: its checksum"),
        ({"threshold": {"dtype": "i8", "value": 2**63}}, "damaged"),
        ({"empirical_risk": float("nan")}, "damaged"),
    ],
)
def test_damage_is_reported(change, message):
    with pytest.raises(ValueError, match=message):
        ef.from_dict(RESULTS["int64"].to_dict() | change)


def places(node):
    for key in list(node) if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


def reseal(node):
    """Mend the checksums, so that the checks behind them are reached."""
    for child in node.values() if isinstance(node, dict) else node:
        if isinstance(child, dict | list):
            reseal(child)
    if isinstance(node, dict) and "checksum" in node:
        node["checksum"] = _record.checksum({k: v for k, v in node.items() if k != "checksum"})


JUNK = [None, True, -1, 0, 1, 3, 2**31, 2**63, 10**400, 0.5, -1e308, "", "O", "U999999999", "f2"]
JUNK += [
    "M8",
    "V8",
    "never",
    "BoxFit",
    [],
    [0],
    [[]],
    {},
    {"float": "inf"},
    {"dtype": "i8", "values": []},
]


@settings(max_examples=settings.default.max_examples * 15)
@given(st.sampled_from(sorted(RESULTS)), st.randoms(use_true_random=False))
def test_fuzzed_records_are_refused_or_usable(name, random):
    record = RESULTS[name].to_dict()
    for _ in range(random.randint(1, 2)):
        (node, key), (other, other_key) = (random.choice(list(places(record))) for _ in range(2))
        node[key] = copy.deepcopy(random.choice([*JUNK, *[other[other_key]] * 8]))
        if random.random() < 0.15:
            del node[key]
    reseal(record)
    try:
        result = ef.from_dict(record)
    except ValueError:
        return
    assert repr(result)
    assert ef.from_dict(result.to_dict()) == result
    with contextlib.suppress(ef.NotCertifiable):
        assert not isinstance(result, ef.Fit) or str(result.certificate())
    for points in (saved.X, saved.TABLE) if hasattr(result, "predict") else ():
        with contextlib.suppress(ValueError, TypeError):
            assert len(result.predict(points)) == len(points)
