"""The compiled loops of erm_fast. Private: the façade checks input and words the errors."""

cimport cpu
cimport cython
from cpython.object cimport PyObject, PyTypeObject
from cpython.tuple cimport PyTuple_GetItem

import numpy as np

cdef object empty = np.empty
cdef object zeros = np.zeros
cdef object float64 = np.float64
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


cdef extern from "Python.h":
    ctypedef object (*newfunc)(PyTypeObject *, object, PyObject *)
    void *PyType_GetSlot(PyTypeObject *, int)
    int Py_tp_new

cdef newfunc new_tuple = <newfunc>PyType_GetSlot(<PyTypeObject *>tuple, Py_tp_new)


cdef inline object named(kind, tuple values):
    """`kind(*values)` for a NamedTuple, without its constructor's Python frame."""
    return new_tuple(<PyTypeObject *>kind, (values,), NULL)


cdef inline object field(values, Py_ssize_t index):
    """An item of a NamedTuple, which the usual subscript would fetch through Python."""
    return <object>PyTuple_GetItem(values, index)


include "columns.pxi"
include "labels.pxi"
include "text.pxi"
include "losses.pxi"
include "search.pxi"
include "narrowing.pxi"
include "groups.pxi"
include "flags.pxi"
include "reader.pxi"
include "buckets.pxi"
include "tally.pxi"
include "gather.pxi"
include "sweep.pxi"
include "walks.pxi"
include "resampling.pxi"
include "segments.pxi"
include "bins.pxi"
include "ranking.pxi"
include "mismatch.pxi"
include "words.pxi"
include "betting.pxi"
include "hashing.pxi"
include "tree.pxi"
