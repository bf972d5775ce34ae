cdef extern from "search/workspace.h" nogil:
    ctypedef struct masses_t:
        double neg, pos
    ctypedef struct workspace_t:
        pass
    size_t lay_out_counts(workspace_t *, char *, size_t n, bint weighted)
    size_t lay_out_survivors(workspace_t *, char *, size_t n, size_t survivors, int, bint weighted)
