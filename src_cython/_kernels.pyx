"""The compiled loops of erm_fast. Private: the façade checks input and words the errors."""

cimport cpu

import numpy as np

cdef object empty = np.empty
cdef object zeros = np.zeros
cdef object INT64 = np.dtype(np.int64)

cpu.use_avx2 = cpu.cpu_has_avx2()


def allow_avx2(bint allowed):
    """Force the portable loops, or undo that. Returns whether AVX2 is now in use."""
    cpu.use_avx2 = allowed and cpu.cpu_has_avx2()
    return cpu.use_avx2


cdef int require(bint condition, str message) except -1:
    if not condition:
        raise ValueError(message)
    return 0


include "columns.pxi"
include "reader.pxi"
include "buckets.pxi"
include "tally.pxi"
include "gather.pxi"
include "losses.pxi"
include "sweep.pxi"
include "segments.pxi"
include "mismatch.pxi"
include "hashing.pxi"
