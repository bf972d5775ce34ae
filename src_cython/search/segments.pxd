"""Segments of a sample, and the copying of each one's rows to a place of its own."""

from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t

from erm_fast._kernels.common.columns cimport BLOCK, block_at, column_t, fetch
from erm_fast._kernels.common.tiles cimport place_rows
from erm_fast._kernels.search.counts cimport choice_t, pick_rows
from erm_fast._kernels.search.loops cimport masses_t, pick_slots


cdef enum:
    # Placing a row alone costs about this many looks at a slot, and starting a pass this many.
    ROW_PASSES = 16
    PASS_ROWS = 100


cdef struct rows_t:
    column_t x  # the values
    uint8_t *codes  # each row's class, or why it is left out
    double *weights  # NULL without weights
    bint unusual  # whether a code may be other than a class


# Rows that are next to each other in order, and may hold or touch the best cut.
cdef struct segment_t:
    int64_t rank  # the rows of the sample below it
    int64_t count  # its rows
    int64_t first  # its first bucket, in the level that it came from
    int64_t last  # and its last
    int64_t is_tied  # whether its rows are known to have one value, and so need no copy
    int64_t key  # of that value
    double lower_bound  # on the loss of a cut in it or beside it
    masses_t below  # of the rows below it
    masses_t above  # of the rows above it, and of its own too if it is tied


cdef struct copy_t:
    const segment_t *segments  # in order; the rows of those that are not tied are copied
    Py_ssize_t count  # of segments
    uint32_t *cursors  # the number of those, and then where the next row of each goes
    uint16_t *segment_of  # room for that of a choice_t


cdef inline rows_t part_of(const rows_t *rows, Py_ssize_t start, Py_ssize_t n) noexcept nogil:
    cdef rows_t part = rows[0]
    part.x.data += start * part.x.stride
    part.x.length = n
    part.codes += start
    if part.weights:
        part.weights += start
    return part


cdef inline Py_ssize_t start_cursors(const copy_t *c) noexcept nogil:
    """Returns their rows."""
    cdef Py_ssize_t total = 0, k = 0, i
    for i in range(c.count):
        if not c.segments[i].is_tied:
            k += 1
            c.cursors[k] = total
            total += c.segments[i].count
    c.cursors[0] = k
    return total


cdef inline bint cursors_are_at_ends(const copy_t *c) noexcept nogil:
    cdef Py_ssize_t total = 0, k = 0, i
    for i in range(c.count):
        if not c.segments[i].is_tied:
            k += 1
            total += c.segments[i].count
            if c.cursors[k] != total:
                return False
    return True


cdef inline bint copy_rows(
    const copy_t *c, const rows_t *rows, const uint16_t *slots, const rows_t *to
) noexcept nogil:
    """Returns False, having stopped, if they would overflow."""
    cdef int64_t n = rows.x.length, passes = c.cursors[0]
    if (passes - 1) * (n + PASS_ROWS) <= ROW_PASSES * min(n, to.x.length):
        return copy_by_segment(c, rows, slots, to)
    return copy_by_row(c, rows, slots, to)


cdef inline bint copy_by_segment(
    const copy_t *c, const rows_t *rows, const uint16_t *slots, const rows_t *to
) noexcept nogil:
    """For a few segments, with a pass over the slots for each."""
    cdef uint16_t picks[BLOCK + 8]
    cdef const segment_t *segment
    cdef uint8_t *codes
    cdef Py_ssize_t start = 0, place, i, j, k
    cdef int count, picked
    while start < rows.x.length:
        count = block_at(start, rows.x.length)
        k = 0
        for i in range(c.count):
            segment = c.segments + i
            if segment.is_tied:
                continue
            k += 1
            picked = pick_slots(
                slots + start, count, 2 * segment.first, 2 * segment.last + 1, picks
            )
            place = c.cursors[k]
            if place + picked > to.x.length:
                return False
            c.cursors[k] += picked
            fetch(&rows.x, start, picked, picks, <char *>to.x.data + place * rows.x.size)
            codes = to.codes + place
            for j in range(picked):
                codes[j] = slots[start + picks[j]] & 1
            if rows.weights:
                for j in range(picked):
                    to.weights[place + j] = rows.weights[start + picks[j]]
        start += BLOCK
    return True


cdef inline bint copy_by_row(
    const copy_t *c, const rows_t *rows, const uint16_t *slots, const rows_t *to
) noexcept nogil:
    """For many segments, in one pass."""
    cdef int64_t scratch[BLOCK]
    cdef uint32_t places[BLOCK]
    cdef uint16_t picks[BLOCK + 8]
    cdef uint32_t *cursors = c.cursors
    cdef uint8_t *codes = to.codes
    cdef choice_t choice = choose_segments(c)
    cdef column_t picked = to.x
    cdef Py_ssize_t start = 0, count, j
    cdef uint32_t segment, farthest = 0
    while start < rows.x.length:
        count = pick_rows(&choice, slots + start, block_at(start, rows.x.length), picks, places)
        for j in range(count):
            segment = places[j]
            places[j] = cursors[segment]
            cursors[segment] += 1
            farthest = max(farthest, places[j])
        if farthest >= to.x.length:
            return False
        for j in range(count):
            codes[places[j]] = slots[start + picks[j]] & 1
        if rows.weights:
            for j in range(count):
                to.weights[places[j]] = rows.weights[start + picks[j]]
        picked.data = fetch(&rows.x, start, count, picks, <char *>scratch)
        picked.length = count
        place_rows(&picked, places, <char *>to.x.data)
        start += BLOCK
    return True


cdef inline choice_t choose_segments(const copy_t *c) noexcept nogil:
    cdef choice_t choice = choice_t(c.segment_of, 0, -1)
    cdef const segment_t *segment
    cdef Py_ssize_t k = 0, i, b
    for i in range(c.count):
        segment = c.segments + i
        if segment.is_tied:
            continue
        if k == 0:
            choice.first = segment.first
        k += 1
        for b in range(max(choice.last + 1, choice.first), segment.last + 1):
            c.segment_of[b] = k if b >= segment.first else 0
        choice.last = segment.last
    return choice
