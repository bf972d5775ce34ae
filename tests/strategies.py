"""Hypothesis strategies for awkward arrays, and for options."""

import numpy as np
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import erm_fast as ef

NUMBERS = ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"]
DTYPES = [*NUMBERS, "M8[ns]", "m8[s]"]


def unaligned(array):
    memory = np.zeros(array.nbytes + 1, np.uint8)[1:].view(array.dtype).reshape(array.shape)
    memory[...] = array
    return memory


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


LAYOUTS = {
    "plain": np.copy,
    "read-only": read_only,
    "strided": lambda a: np.repeat(a, 3, axis=-1)[..., ::3],
    "reversed": lambda a: a[..., ::-1].copy()[..., ::-1],
    "unaligned": unaligned,
    "swapped": lambda a: a.astype(a.dtype.newbyteorder()),
    "fortran": np.asfortranarray,
}
layouts = st.sampled_from(list(LAYOUTS.values()))


def elements(dtype):
    dtype = np.dtype(dtype)
    anything = hnp.from_dtype(dtype, allow_nan=False)
    if dtype.kind not in "iuf":
        return anything
    if dtype.kind == "f":
        info = np.finfo(dtype)
        ends = [np.inf, info.max, info.smallest_subnormal, 0.0, 1.0, 1 + info.eps, 2.0**10]
        return anything | st.sampled_from([sign * float(e) for e in ends for sign in (1, -1)])
    least, most = np.iinfo(dtype).min, np.iinfo(dtype).max
    return anything | st.sampled_from([least, least + 1, 0, 1, most // 2 + 1, most - 1, most])


@st.composite
def columns(draw, n, dtypes=DTYPES):
    """`n` values, drawn from a pool so that ties are common."""
    dtype = draw(st.sampled_from(dtypes))
    pool = np.array(draw(st.lists(elements(dtype), min_size=1, max_size=max(n, 1))), dtype)
    picks = draw(st.lists(st.integers(0, len(pool) - 1), min_size=n, max_size=n))
    return draw(layouts)(pool[picks])


def masks(n):
    return st.lists(st.booleans(), min_size=n, max_size=n).map(lambda bits: np.array(bits, bool))


def weights(n):
    pools = [[0, 1, 2, 5], [0.0, 0.1, 0.3, 0.7], [1e17, 1.0, 2.0**-60]]
    drawn = st.sampled_from(pools).flatmap(
        lambda pool: st.lists(st.sampled_from(pool), min_size=n, max_size=n)
    )
    return st.none() | drawn.filter(any).map(np.array)


@st.composite
def samples(draw, most=40, dtypes=DTYPES):
    """(x, positive mask, weights or None)."""
    n = draw(st.integers(1, most))
    return draw(columns(n, dtypes)), draw(masks(n)), draw(weights(n))


@st.composite
def matrices(draw, n, width):
    dtype = draw(st.sampled_from(DTYPES))
    drawn = [draw(columns(n, [dtype])) for _ in range(width)]
    return draw(layouts)(np.column_stack(drawn))


directions = st.sampled_from([">=", "<=", "auto"])
_NAMED = ["error", "error", "balanced", "mcc", "closest_topleft"]
objectives = st.sampled_from([*_NAMED, ef.Cost(fp=0.1, fn=0.3), ef.Cost(fp=0, fn=1), ef.FBeta(2)])
