"""The one owner of the choice between the AVX2 and the portable loops, and of their table."""

cpu.avx2 = cpu_has_avx2()


cdef void list_set_bits() noexcept:
    cdef int byte, bit, found
    for byte in range(256):
        found = 0
        for bit in range(8):
            if byte >> bit & 1:
                cpu.set_bits[byte][found] = bit
                found += 1


list_set_bits()


def allow_avx2(bint allowed):
    """Force the portable loops, or undo that, for tests. Returns whether AVX2 is in use."""
    cpu.avx2 = allowed and cpu_has_avx2()
    cpu.overruled = not allowed
    cpu.obeyed = False
    return cpu.avx2


def took_portable_loop():
    """Whether a kernel has taken a portable loop since `allow_avx2(False)`, for tests."""
    return cpu.obeyed
