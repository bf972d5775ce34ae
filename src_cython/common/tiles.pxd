from libc.stdint cimport uint32_t

from erm_fast._kernels.common.columns cimport column_t


cdef extern from "common/tiles.h" nogil:
    void transpose_tile(
        const column_t *, Py_ssize_t step, Py_ssize_t width, char *, Py_ssize_t pitch
    )
    void place_rows(const column_t *, const uint32_t *places, char *)
