# Counts classes between arbitrary edges: slower than a BucketMap, but of any shape.

from libc.stdint cimport int64_t, uint32_t

from columns cimport BLOCK
from buckets cimport rank_keys


def count_between(
    Reader reader not None, const int64_t[::1] edges not None, Totals totals not None,
    int64_t[:, ::1] extremes=None,
):
    """Add the reader's rows to `totals`, where `edges[b]` is the first key of bucket b + 1.

    `extremes[b]` is widened to bucket b's least and greatest key. O(log edges) a row.
    """
    cdef block_t block
    cdef uint32_t ranks[BLOCK]
    cdef Py_ssize_t n_edges = edges.shape[0]
    cdef int i
    require(0 < n_edges < 1 << 30, "too few or too many edges")
    totals.check(reader, n_edges + 1)
    cdef bint track = tracks_extremes(extremes, n_edges + 1)
    with nogil:
        while reader.read(&block):
            rank_keys(&edges[0], n_edges, block.keys, block.count, ranks)
            for i in range(block.count):
                block.classes[i] += 2 * ranks[i]
            totals.add(&block)
            if track:
                widen_extremes(&extremes[0, 0], &block)
