cdef inline int require(bint condition, str message) except -1:
    """Check an argument, in every build. An invariant is an `assert`, in the checked build."""
    if not condition:
        raise ValueError(message)
    return 0
