from libc.stdint cimport uint16_t


cdef extern from "common/cpu.h" nogil:
    bint cpu_has_avx2()
    void prefetch(const void *)


cdef struct cpu_t:
    bint avx2  # whether the AVX2 loops are in use
    bint overruled  # a test has forced the portable loops
    bint obeyed  # since then, a kernel has taken one
    uint16_t set_bits[256][8]  # the positions of the set bits of each byte


cdef cpu_t cpu


cdef inline bint use_avx2 "use_avx2"() noexcept nogil:
    if cpu.avx2:
        return True
    if cpu.overruled:
        cpu.obeyed = True
    return False


cdef inline const uint16_t *set_bit_positions "set_bit_positions"() noexcept nogil:
    return &cpu.set_bits[0][0]
