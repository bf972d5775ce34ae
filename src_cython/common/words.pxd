from libc.stdint cimport int8_t, int64_t

from erm_fast._kernels.common.text cimport arrow_array_t


cdef extern from "common/words.h" nogil:
    ctypedef struct words_t:
        const arrow_array_t *chunk
        int64_t row
        int layout
    bint differ_words(words_t, words_t, int64_t length, int8_t *wrong)
