cdef extern from "cpu.h" nogil:
    bint use_avx2
    bint cpu_has_avx2()
