"""Copies, pickles and comparisons of large results handle arrays whole."""

import copy
import io
import pickle

import numpy as np
import pytest

import erm_fast as ef
from tests.helpers import assert_same, peak_bytes, reseal, through_json

N = 1000
RNG = np.random.default_rng(0)
X, Y = RNG.normal(size=N), RNG.random(N) < 0.5
STRINGS = np.where(Y, "ill", "well")
LARGE = {
    "curve": ef.threshold_curve(np.append(X[1:], np.inf), Y),
    "weighted curve": ef.threshold_curve(X.astype("f2"), Y, sample_weight=X * X),
    "times": ef.threshold_curve(np.arange(N).astype("M8[s]"), Y),
    "memorizer": ef.fit_memorizer(np.arange(N, dtype="u8") + 2**63, Y),
    "rows": ef.fit_memorizer(np.column_stack([X, -X]), STRINGS, pos_label="ill"),
    "objects": ef.fit_memorizer(X, STRINGS.astype(object), pos_label="ill"),
    "bytes": ef.fit_memorizer(X, STRINGS.astype("S"), pos_label=b"ill"),
    "selection": ef.select_best(Y[:9], RNG.random((N, 9)) < 0.5, prior=np.full(N, 1 / N)),
    "nested": ef.srm([ef.fit_segments(X, Y, max_cuts=N)]),
}
COPIERS = {
    "copy": copy.copy,
    "deepcopy": copy.deepcopy,
    "pickle": lambda result: pickle.loads(pickle.dumps(result)),
}


@pytest.mark.parametrize("copier", COPIERS.values(), ids=COPIERS)
@pytest.mark.parametrize("result", LARGE.values(), ids=LARGE)
def test_a_copy_is_the_same_and_read_only(result, copier):
    twin = copier(result)
    assert_same(twin, result)
    assert twin is not result
    assert (twin, hash(twin), twin.to_dict()) == (result, hash(result), result.to_dict())
    fields = vars(getattr(twin, "fit", twin)).values()
    assert not any(value.flags.writeable for value in fields if isinstance(value, np.ndarray))


@pytest.mark.parametrize("copier", COPIERS.values(), ids=COPIERS)
@pytest.mark.parametrize("x", [X, STRINGS], ids=["numbers", "strings"])
def test_a_result_that_has_been_used_can_be_copied(x, copier):
    fit = ef.fit_bins(x, Y)
    bins = fit.bins(x)
    assert (copier(fit).bins(x) == bins).all()


def test_a_deep_copy_has_arrays_of_its_own():
    assert not np.shares_memory(copy.deepcopy(LARGE["curve"]).tp, LARGE["curve"].tp)


@pytest.mark.parametrize("work", [*COPIERS.values(), hash, lambda curve: curve == curve])
@pytest.mark.unchecked_results
def test_no_python_object_is_made_for_each_entry(work):
    n = 50_000
    curve = ef.threshold_curve(np.arange(n) / 7, np.arange(n) % 2)
    # As lists of Python numbers, the five arrays would take five times their size.
    assert peak_bytes(lambda: work(curve)) < 4 * (5 * 8 * n)


@pytest.mark.parametrize("result", LARGE.values(), ids=LARGE)
def test_a_pickle_names_only_from_dict(result):
    names = []

    class Reader(pickle.Unpickler):
        def find_class(self, module, name):
            names.append(f"{module}.{name}")
            return super().find_class(module, name)

    Reader(io.BytesIO(pickle.dumps(result))).load()
    assert names == ["erm_fast.from_dict"]


def test_a_pickle_is_checked():
    curve = LARGE["curve"]
    content = pickle.dumps(curve)
    with pytest.raises(ValueError, match="damaged: its checksum"):
        pickle.loads(content.replace(curve.tp.tobytes(), curve.fp.tobytes()))
    restore, (data,) = curve.__reduce__()
    with pytest.raises(ValueError, match="newer than the format"):
        restore(data | {"format": data["format"] + 1})


@pytest.mark.parametrize(
    ("dtype", "buffer", "message"),
    [
        ("f8", np.full(N, np.nan).tobytes(), "its dtype cannot"),
        ("M8[s]", np.full(N, -(2**63)).tobytes(), "its dtype cannot"),
        ("b1", b"\2" * N, "its dtype cannot"),
        ("U1", b"\xff" * 4 * N, "its dtype cannot"),
        ("O", bytes(8 * N), "damaged"),
        ("f8", bytes(8 * N - 1), "damaged"),
        ("f8", bytes(8), "its counts are wrong"),
    ],
    ids=["nan", "nat", "bool", "text", "objects", "cut short", "too few"],
)
def test_bytes_are_checked_behind_the_checksum(dtype, buffer, message):
    restore, (data,) = LARGE["curve"].__reduce__()
    data["thresholds"] = {"dtype": dtype, "buffer": buffer}
    with pytest.raises(ValueError, match=message):
        restore(reseal(data))


def test_equality_sees_every_entry_but_not_the_sign_of_zero():
    def curve(last):
        data = through_json(ef.threshold_curve(np.arange(N, dtype=float), Y).to_dict())
        data["thresholds"]["values"][-1] = last
        return ef.from_dict(reseal(data))

    assert (curve(0.0), hash(curve(0.0))) == (curve(-0.0), hash(curve(-0.0)))
    assert curve(0.0) != curve(0.5)
