from libc.stdint cimport uint64_t


cdef inline uint64_t scramble(uint64_t bits) noexcept nogil:
    """A bijection in which every input bit reaches the high output bits."""
    bits = (bits ^ bits >> 32) * 0x9E3779B97F4A7C15ULL
    return (bits ^ bits >> 29) * 0xBF58476D1CE4E5B9ULL
