import contextlib
import copy
import json
import pickle
from decimal import Decimal

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import erm_fast as ef
from erm_fast._results import record as _record
from tests import strategies
from tests.helpers import assert_same, reseal, through_json
from tests.saved import SAMPLES, catalogue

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


def through_javascript(data):
    """As JSON.parse and JSON.stringify: a whole double becomes its shortest digits, then zeros."""

    def number(text):
        double = float(text)
        return int(Decimal(repr(double))) if double.is_integer() and abs(double) < 1e21 else double

    return json.loads(json.dumps(data), parse_int=number, parse_float=number)


BIG = 1.2345678901234567e18


@pytest.mark.parametrize(
    "result",
    [
        ef.fit_threshold([1.0, BIG], [0, 1]),
        ef.fit_threshold(np.array([-BIG, BIG], "f4"), [0, 1]),
        ef.fit_threshold([1, 2], [0, 1], sample_weight=[BIG, BIG], objective=ef.Cost(fp=BIG)),
        ef.threshold_curve([-BIG, 1e300, np.inf], [0, 1, 1]),
        ef.fit_box([[1, BIG], [0, 0.5]], [1, 0]),
        ef.fit_memorizer([BIG], [-BIG], default=BIG),
        ef.finite_class(BIG, 10, size=2, loss_range=(0, 2 * BIG)),
        ef.srm(ef.segment_path([1.0, BIG] * 99, [0, 1] * 99)),
    ],
    ids=lambda result: type(result).__name__,
)
def test_large_doubles_survive_javascript(result):
    rewritten = through_javascript(result.to_dict())
    assert rewritten != result.to_dict()
    restored = ef.from_dict(rewritten)
    assert (restored, repr(restored)) == (result, repr(result))


@pytest.mark.parametrize("dtype", ["i8", "u8", "M8[ns]"])
@pytest.mark.parametrize("value", [2**60, 2**60 + 1])
def test_integers_that_javascript_rounds_are_refused(dtype, value):
    fit = ef.fit_threshold(np.array([1, value]).astype(dtype), [0, 1], sample_weight=[1, BIG])
    with pytest.raises(ValueError, match=r"damaged.*rounds 64-bit integers"):
        ef.from_dict(through_javascript(fit.to_dict()))


def test_jq_may_give_a_round_integer_an_exponent():
    fit = ef.fit_threshold([1, 10**18], [0, 1])
    text = json.dumps(fit.to_dict()).replace(str(10**18), "1e+18")
    assert_same(ef.from_dict(json.loads(text)), fit)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"type": "ForestFit"}, "the type 'ForestFit'"),
        ({"depth": 3}, "the field 'depth'"),
        ({"objective": "gini"}, "'gini'"),
        ({"objective": {"gini": 2}}, "a value of a new form"),
    ],
)
def test_an_unknown_part_may_come_from_a_newer_version(change, named):
    record = RESULTS["int64"].to_dict() | change
    reseal(record)
    with pytest.raises(ValueError, match=f"{named}.*newer version"):
        ef.from_dict(record)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": _record.FORMAT + 1}, "newer"),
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


SAVED = [path.read_text("utf-8") for path in sorted(SAMPLES.glob("*.json"))]
KINDS = {
    kind: [text for text in SAVED if json.loads(text)["type"] == kind]
    for kind in sorted(_record.Record._kinds)
}


@pytest.mark.parametrize("kind", KINDS)
# A smaller seed is no simpler a case, so there is nothing to shrink.
@settings(phases=[Phase.generate], report_multiple_bugs=False)
@given(random=st.randoms(use_true_random=True))
def test_fuzzed_records_are_refused_or_usable(kind, random):
    for text in KINDS[kind]:
        record = damaged(json.loads(text), random)
        try:
            refuse_or_use(record)
        except Exception as error:
            error.add_note(f"The record: {record}")
            raise


@pytest.mark.parametrize(("dtype", "value"), [("u1", 256), ("u8", -1), ("i1", -129), ("i8", 2**63)])
def test_an_integer_outside_its_dtype_is_refused(dtype, value):
    record = RESULTS["int64"].to_dict() | {"threshold": {"dtype": dtype, "value": value}}
    with pytest.raises(ValueError, match="values that its dtype cannot"):
        ef.from_dict(reseal(record))


def test_every_kind_is_fuzzed():
    assert all(KINDS.values())


def damaged(record, random):
    for _ in range(random.randint(1, 2)):
        (node, key), (other, other_key) = (random.choice(list(places(record))) for _ in range(2))
        node[key] = copy.deepcopy(random.choice([*JUNK, *[other[other_key]] * 8]))
        if random.random() < 0.15:
            del node[key]
    return reseal(record)


def refuse_or_use(record):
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
