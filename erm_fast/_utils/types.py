"""Type names and constants that several modules share."""

from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
#: Anything can be read: lists, NumPy, pandas, polars, pyarrow, tensors or Dask.
Data: TypeAlias = Any
NanPolicy: TypeAlias = Literal["raise", "omit"]
Side: TypeAlias = Literal[">=", "<="]
Direction: TypeAlias = Literal[">=", "<=", "auto"]

#: `make(Kind, values)` is `Kind(*values)` for a NamedTuple, in half the time.
make: Any = tuple.__new__

#: Float losses within this relative distance of the best count as tied.
TIE = 1e-12
DIRECTIONS = (">=", "<=", "auto")
OPPOSITE: dict[str, Side] = {">=": "<=", "<=": ">="}
#: The dtype kinds that have an order, which kernels read.
ORDERED = "biufMm"
#: The dtype kinds in which strings and bytes are held.
STRINGS = "OUS"
#: The dtypes of plain numbers, in this machine's byte order.
NUMBERS = frozenset(map(np.dtype, "?bBhHiIlLqQefd"))
#: The range of a key: the int64 that sorts as a value does.
MIN_KEY, MAX_KEY = -(2**63), 2**63 - 1
