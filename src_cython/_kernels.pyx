"""The compiled loops of erm_fast. Private: the façade checks input and words the errors."""

from cpython.buffer cimport PyBUF_STRIDES, PyBuffer_Release, PyObject_GetBuffer
from libc.math cimport INFINITY, fabs
from libc.stdint cimport INT64_MAX, INT64_MIN, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

import numpy as np

cdef object empty = np.empty
cdef object zeros = np.zeros
cdef object INT64 = np.dtype(np.int64)

cdef extern from "cpu.h" nogil:
    bint use_avx2
    bint cpu_has_avx2()

cdef extern from "sums.h" nogil:
    ctypedef struct sum_t:
        double rounded, lost
    void sum_add(sum_t *sum, double term)
    double sum_value(const sum_t *sum)

use_avx2 = cpu_has_avx2()


def allow_avx2(bint allowed):
    """Force the portable loops, or undo that. Returns whether AVX2 is now in use."""
    global use_avx2
    use_avx2 = allowed and cpu_has_avx2()
    return use_avx2


cdef int require(bint condition, str message) except -1:
    if not condition:
        raise ValueError(message)
    return 0


include "columns.pxi"
include "reader.pxi"
include "buckets.pxi"
include "tally.pxi"
include "gather.pxi"
include "sweep.pxi"
include "segments.pxi"
include "mismatch.pxi"
include "hashing.pxi"
