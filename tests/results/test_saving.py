import contextlib
import copy
import json
import pickle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import erm_fast as ef
from erm_fast._results import record as _record
from tests import strategies
from tests.helpers import assert_same, through_json
from tests.saved import catalogue

RESULTS = catalogue.results()


@pytest.mark.parametrize("name", RESULTS)
def test_round_trips_are_bit_for_bit(name):
    result = RESULTS[name]
    for restored in (
        ef.from_dict(through_json(result.to_dict())),
        pickle.loads(pickle.dumps(result)),
    ):
        assert_same(restored, result)
        assert (restored, hash(restored)) == (result, hash(result))


@given(strategies.samples(), st.integers(0, 4))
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
    for points in (catalogue.X, catalogue.TABLE) if hasattr(result, "predict") else ():
        with contextlib.suppress(ValueError, TypeError):
            assert len(result.predict(points)) == len(points)
