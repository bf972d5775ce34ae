"""The exact best cut on one column, for any dtype, direction and goal.

A level counts both classes in buckets, which gives the loss at every edge. No cut inside a bucket
beats the loss that it would have if the bucket were classified perfectly, so most are pruned. The
rows of the others are copied out, and each run of them gets a level of its own, until every
bucket is a single value. The first levels may come from passes over chunks instead.
"""

cimport cython
from libc.math cimport INFINITY, frexp
from libc.stdint cimport INT32_MAX, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from erm_fast._kernels.common.checks cimport require
from erm_fast._kernels.common.columns cimport (
    BLOCK, Buffer, Form, block_at, column_t, decode_keys, fetch, form_for, form_of, open_column,
)
from erm_fast._kernels.common.labels cimport INCOMPLETE, WEIGHTLESS
from erm_fast._kernels.common.losses cimport fit_loss, read_loss
from erm_fast._kernels.common.sums cimport sum_add, sum_t, sum_value
from erm_fast._kernels.search.bucket_map cimport (
    DOUBLED_BELOW, DOUBLED_FROM, NOISE_FACTOR, SAMPLE_ROWS, buckets_for, map_from_rows,
    map_from_sample,
)
from erm_fast._kernels.search.counts cimport (
    add_weights, block_t, clear_counts, count_block, start_counts,
)
from erm_fast._kernels.search.goal cimport (
    ALWAYS, AT_LEAST, AT_MOST, BEATEN, NEVER, UNDEFINED, UNSETTLED, constant_rule, forget_rules,
    goal_t, mass_above, mass_below, note_loss, score, take_values, winner,
)
from erm_fast._kernels.search.loops cimport (
    MAX_LEAF_ROWS, bucket_map_t, key_range_t, lower_least, masses_t, rank_slots, tally_slots,
    total_rows,
)
from erm_fast._kernels.search.segments cimport (
    copy_rows, copy_t, cursors_are_at_ends, part_of, segment_t, start_cursors,
)
from erm_fast._kernels.sorted.merges cimport merge_t, merge_values

from enum import IntEnum

import numpy as np

from erm_fast._utils.kernel_types import Cut, OrderStatistic, Pruned

cdef enum:
    # From this many rows, a level looks for ties and noise, and may give way to a sort.
    LARGE_ROWS = 1 << 12
    # Below this depth buckets go by key, which is sure to narrow them quickly.
    VALUE_DEPTH = 3
    # Segments are joined across pruned rows while they have no more rows than this.
    JOINED_ROWS = 16
    # The risk curve is flat if most survivors would survive buckets this many times finer.
    FINER = 16
    # The most that a copied row takes: its value, weight and code.
    ROW_BYTES = 17

ctypedef fused bits_t:
    uint32_t
    uint64_t

Outcome = IntEnum("Outcome", {
    "AT_LEAST": AT_LEAST, "AT_MOST": AT_MOST, "ALWAYS": ALWAYS, "NEVER": NEVER,
    "UNDEFINED": UNDEFINED, "BEATEN": BEATEN, "UNSETTLED": UNSETTLED,
}, module=__name__)
cdef tuple DIRECTIONS = (">=", "<=", "always", "never", "undefined", None, None)
# Copying a dict is quicker than filling an empty one.
cdef dict BLANK_CUT = dict.fromkeys(Cut.__annotations__) | {"n_dropped": 0, "_whole_weights": True}
cdef segment_t WHOLE  # a whole sample, with nothing on either side
cdef object SEGMENT = np.asarray(<segment_t[:1]>&WHOLE).dtype
cdef int leaf_rows = MAX_LEAF_ROWS, large_rows = LARGE_ROWS


def set_level_sizes(int leaf, int large):
    """Make a search of a few rows act as one of many does, for tests. Returns the old sizes."""
    global leaf_rows, large_rows
    require(0 <= leaf <= MAX_LEAF_ROWS, "too many rows for a leaf")
    previous = leaf_rows, large_rows
    leaf_rows = leaf
    large_rows = large
    return previous


@cython.final
cdef class Search:
    """A search for a `Goal` or an `OrderStatistic`, and one thread's workspace for it.

    Python drives it through passes: `prune` gives the segments that may hold the best cut, and
    `finish` takes them in order, with their rows. `totals` are the classes' masses, of a sample
    whose whole `mass` sets the units of the loss.
    """

    def __init__(self, goal, totals, double mass):
        cdef int mass_bits
        frexp(mass, &mass_bits)
        self.aim(goal)
        self.progress.totals = masses_t(totals[0], totals[1])
        if self.order_statistic is not None:
            ask_limit(self)
        restart(&self.progress)
        if not fit_goal(&self.progress, mass_bits):
            self.progress.least = -1

    def __reduce__(self):
        return restore_search, ((<char *>&self.progress)[:sizeof(self.progress)],)

    @property
    def least(self):
        """The least loss so far; or -1 if the sample lacks a class that the loss needs."""
        return self.progress.least

    @property
    def bound(self):
        """The greatest loss that ties with the least."""
        return self.progress.bound

    def prune(self, totals, parents, int64_t most_rows):
        """The `Pruned` segments of a level's `BucketTotals`, or None if its rows do not add up.

        `parents` are the segments that it divides, with its own buckets as their first and last; or
        None for a first level. Buckets are joined up to `most_rows`.
        """
        cdef const int64_t[::1] rows = totals.counts
        cdef const double[::1] weights = totals.weights
        cdef const int64_t[:, ::1] extremes = totals.extremes
        cdef Py_ssize_t m = rows.shape[0] // 2, widest = 0, i, b
        require(
            m > 0 and (weights is None or weights.shape[0] == 2 * m)
            and (extremes is None or extremes.shape[0] == m and extremes.shape[1] == 2),
            "the totals are ragged",
        )
        if parents is None:
            parents = np.zeros(1, SEGMENT)
            parents[["count", "last"]] = totals.counts.sum(), m - 1
        cdef const segment_t[::1] segments = parents
        cdef const segment_t *parent
        for i in range(segments.shape[0]):
            if not segments[i].is_tied:
                require(0 <= segments[i].first <= segments[i].last < m, "no such buckets")
                widest = max(widest, segments[i].last - segments[i].first + 1)
        cdef Search work = self.copy()
        cdef int64_t stubborn = 0, survivors = 0
        cdef int count
        allocate(work, widest, 0, False, False)
        # The first sweep only lowers the bound.
        for is_second in (False, True):
            for i in range(segments.shape[0]):
                parent = &segments[i]
                if parent.is_tied:
                    if is_second:
                        push(work, 1)[0] = parent[0]
                    continue
                count = parent.last - parent.first + 1
                work.counts.n_buckets = count
                work.edges.rank[0] = 0
                for b in range(count):
                    work.edges.rank[b + 1] = work.edges.rank[b] + (
                        rows[2 * (parent.first + b)] + rows[2 * (parent.first + b) + 1]
                    )
                if work.edges.rank[count] != parent.count:
                    return None
                if weights is None:
                    total_masses(&work.edges, &rows[2 * parent.first], count, parent)
                else:
                    total_masses(&work.edges, &weights[2 * parent.first], count, parent)
                score_edges(work)
                if is_second:
                    work.counts.has_extremes = extremes is not None
                    if extremes is not None:
                        work.counts.extremes = <key_range_t *>&extremes[parent.first, 0]
                    bound_buckets(work)
                    keep_buckets(work)
                    survivors += work.survivors
                    stubborn += stubborn_rows(work)
                    push_segments(work, parent, parent.first, most_rows, most_rows)
        self.progress = work.progress
        cdef size_t size = work.n_segments * sizeof(segment_t)
        kept = work.rooms[<int>STACK].data[:size] if size else b""
        return Pruned(np.frombuffer(kept, SEGMENT), 2 * stubborn > survivors)

    def finish(self, const segment_t[::1] segments not None, dtype, list pieces not None):
        """A copy that has searched the next segments, or None if the `pieces` are not their rows.

        Those are `GatheredRows` of that dtype. Their slots number the segments that are not tied.
        """
        cdef Search work = self.copy()
        cdef Py_ssize_t count = segments.shape[0], total = 0, longest = 1, n_open = 0, i
        require(count > 0, "there are no segments")
        cdef segment_t *stacked = <segment_t *>memcpy(
            push(work, count), &segments[0], count * sizeof(segment_t)
        )
        for i in range(count):
            if not stacked[i].is_tied:
                require(0 < stacked[i].count < INT32_MAX - total, "too few or too many rows")
                stacked[i].first = n_open
                stacked[i].last = n_open
                n_open += 1
                total += stacked[i].count
                longest = max(longest, stacked[i].count)
        require(n_open < 1 << 15, "too many segments")
        cdef bint weighted = len(pieces) > 0 and pieces[0].weights is not None, fits = True
        cdef rows_t rows = rows_t(form_of(dtype), NULL, NULL, False), copied
        allocate(work, max(buckets_for(longest), n_open), longest, weighted, False)
        reserve_rows(work, FIRST_ROWS, &rows.x, total, weighted, &copied)
        cdef const uint16_t[::1] slots
        cdef const double[::1] weights
        cdef Buffer _held
        cdef copy_t copy = copy_from(work, 0)
        start_cursors(&copy)
        for piece in pieces:
            _held = open_column(piece.x, &rows.x)
            slots = piece.slots
            weights = piece.weights
            require(
                n_open > 0 and 0 < rows.x.length == slots.shape[0] and rows.x.size == copied.x.size
                and (not weighted or weights is not None and weights.shape[0] == rows.x.length),
                "a piece does not match",
            )
            rows.weights = <double *>&weights[0] if weighted else NULL
            with nogil:
                fits = fits and copy_rows(&copy, &rows, &slots[0], &copied)
        if not (fits and cursors_are_at_ends(&copy)):
            return None
        with nogil:
            search_segments(work, 0, &copied, NULL, 1)
        return work.copy()

    def settle(self, dtype, bint weighted):
        """The `Cut`, less its rows. Rarely None: `finish` must then take every segment again."""
        cdef found_t found
        memset(&found, 0, sizeof(found))
        if self.progress.lost_leader:
            forget_rules(&self.progress)
            return None
        if self.progress.least < 0:
            found.rule = constant_rule(&self.progress, UNDEFINED)
        else:
            found.rule = winner(&self.progress)
        return as_cut(&found, dtype, weighted, self.progress.goal.is_order_statistic)

    def copy(self):
        return restore_search(*self.__reduce__()[1])

    cdef int aim(self, goal) except -1:
        cdef goal_t *g = &self.progress.goal
        if type(goal) is OrderStatistic:
            self.order_statistic = goal
            g.is_order_statistic = True
            g.sides[<int>AT_LEAST] = True
            g.from_bottom = goal.from_bottom
            g.counted = masses_t(goal.counted != "positives", goal.counted != "negatives")
            return 0
        g.loss = read_loss(goal.loss)
        g.tolerance = goal.tolerance
        g.sides[<int>AT_LEAST] = goal.at_least
        g.sides[<int>AT_MOST] = goal.at_most
        return require(g.sides[0] or g.sides[1], "no direction is allowed")

    cdef int prepare(self, Py_ssize_t n, bint weighted) except -1:
        """Make room for samples in memory of up to `n` rows."""
        require(0 < n < INT32_MAX, "too few or too many rows")
        require(not (weighted and self.order_statistic is not None), "it takes no weights")
        cdef int n_buckets = buckets_for(n)
        if n >= large_rows:
            n_buckets = (n_buckets + 1) * NOISE_FACTOR
        return allocate(self, n_buckets, n, weighted, True)

    cdef int run(self, int mass_bits, double ceiling) except -1 nogil:
        """Search `sample`, whose mass is below 2 ** mass_bits, and set `found`.

        The search stops at its first level, as BEATEN, unless a rule can tie with `ceiling`.
        """
        cdef progress_t *p = &self.progress
        cdef goal_t goal = p.goal
        cdef Py_ssize_t n = self.sample.x.length
        # An odd step does not fall in with the commonest periods.
        cdef Py_ssize_t step = (n + SAMPLE_ROWS - 1) // SAMPLE_ROWS | 1
        cdef const uint8_t *codes = self.sample.codes if n >= large_rows else NULL
        cdef int n_buckets = buckets_for(n)
        if ceiling < INFINITY:
            # Most columns are beaten, and coarse buckets are enough to show it.
            codes = NULL
            n_buckets //= 1 + (DOUBLED_FROM <= n < DOUBLED_BELOW)
        cdef int margin = 4 if step > 1 else 0
        cdef bucket_map_t m = map_from_sample(&self.sample.x, codes, step, n_buckets, margin)
        restart(p)
        for _ in range(2):
            p.goal = goal
            forget_rules(p)
            if not count_sample(self, &m, mass_bits):
                self.found.rule = constant_rule(p, UNDEFINED)
                break
            score_edges(self)
            bound_buckets(self)
            if ceiling < p.least and hope(self) > ceiling * (1 + goal.tolerance):
                self.found.rule = constant_rule(p, BEATEN)
                break
            descend(self, &self.sample, &WHOLE, NULL, 0)
            self.found.rule = winner(p)
            # Otherwise the rules are taken again, with the least loss known from the start.
            if not p.lost_leader:
                break
        self.found.least = p.least
        p.goal = goal
        return 0


def restore_search(bytes progress not None):
    cdef Search search = Search.__new__(Search)
    require(len(progress) == sizeof(progress_t), "not a search")
    memcpy(&search.progress, <char *>progress, sizeof(progress_t))
    return search


cdef inline void restart(progress_t *p) noexcept nogil:
    p.least = INFINITY
    p.bound = INFINITY
    forget_rules(p)


cdef int ask_limit(Search s) except -1:
    """An order statistic's limit depends on the totals."""
    cdef masses_t counted = s.progress.goal.counted, totals = s.progress.totals
    cdef int64_t rows = <int64_t>(counted.neg * totals.neg + counted.pos * totals.pos)
    s.progress.goal.allowed = s.order_statistic.allowed(rows)
    return 0


cdef inline bint fit_goal(progress_t *p, int mass_bits) noexcept nogil:
    """Returns whether the goal is defined on a sample with those totals."""
    if p.goal.is_order_statistic:
        return p.totals.neg + p.totals.pos > 0
    return fit_loss(&p.goal.loss, p.totals.neg, p.totals.pos, mass_bits)


# Memory.

cdef inline void *carve(size_t *cursor, size_t size) noexcept nogil:
    cdef size_t start = cursor[0]
    cursor[0] += (size + 63) // 64 * 64
    return <void *>start


cdef int allocate(Search s, size_t n_buckets, size_t n, bint weighted, bint with_sample) except -1:
    """Room to prune so many buckets, and to count `n` rows in them."""
    # A merge of sorted classes scores a block of values at a time, and a leaf is padded.
    cdef size_t fewest = BLOCK if n >= <size_t>large_rows else MAX_LEAF_ROWS + 3
    cdef size_t edges = max(n_buckets, fewest) + 1
    cdef size_t counted = edges if n else 0, held = n if with_sample else 0, cursor = 0
    cdef size_t rooms = <size_t>(0 < held < LARGE_ROWS), i
    cdef int side
    s.workspace = Memory.__new__(Memory)
    # The first round starts from address 0, and so finds the size.
    for is_first in (True, False):
        s.edges.rank = <int64_t *>carve(&cursor, 8 * edges)
        s.edges.neg_below = <double *>carve(&cursor, 8 * edges)
        s.edges.pos_below = <double *>carve(&cursor, 8 * edges)
        s.edges.neg_above = <double *>carve(&cursor, 8 * edges)
        s.edges.pos_above = <double *>carve(&cursor, 8 * edges)
        for side in range(2):
            s.losses[side] = <double *>carve(&cursor, 8 * edges)
            s.lower_bounds[side] = <double *>carve(&cursor, 8 * edges)
        s.kept = <uint32_t *>carve(&cursor, 4 * edges)
        s.counts.rows = <uint32_t *>carve(&cursor, 8 * counted)
        s.counts.sums = <sum_t *>carve(&cursor, 32 * counted) if weighted else NULL
        s.counts.extremes = <key_range_t *>carve(&cursor, 16 * counted)
        s.segment_of = <uint16_t *>carve(&cursor, 2 * counted)
        s.cursors = <uint32_t *>carve(&cursor, 4 * counted)
        s.slots = <uint16_t *>carve(&cursor, 2 * n)
        s.sample.weights = <double *>carve(&cursor, 8 * held) if weighted else NULL
        s.sample.codes = <uint8_t *>carve(&cursor, held)
        for i in range(rooms * N_ROOMS):
            s.rooms[i].size = 2 * edges * sizeof(segment_t) if i == STACK else ROW_BYTES * held
            s.rooms[i].data = <char *>carve(&cursor, s.rooms[i].size)
        if is_first:
            cursor = (<size_t>s.workspace.reserve(cursor + 63) + 63) // 64 * 64
    return 0


cdef int grow(Search s, int room, size_t size, size_t kept) except -1 with gil:
    """Give a room `size` bytes, of which the first `kept` stay as they are."""
    cdef Memory larger = Memory.__new__(Memory)
    larger.reserve(size + 1)
    if kept:
        memcpy(larger.data, s.rooms[room].data, kept)
    s.rooms[room] = room_t(larger.data, size + 1)
    s.grown = s.grown or {}
    s.grown[room] = larger
    return 0


cdef inline segment_t *push(Search s, Py_ssize_t count) except NULL nogil:
    """Room for more segments on the stack. Earlier pointers into it become invalid."""
    cdef size_t used = s.n_segments * sizeof(segment_t), size = used + count * sizeof(segment_t)
    if size > s.rooms[<int>STACK].size:
        grow(s, STACK, size + used, used)
    s.n_segments += count
    return stacked_at(s, s.n_segments - count)


cdef inline segment_t *stacked_at(Search s, Py_ssize_t index) noexcept nogil:
    return <segment_t *>s.rooms[<int>STACK].data + index


cdef inline int reserve_rows(
    Search s, int room, const column_t *like, Py_ssize_t n, bint weighted, rows_t *rows
) except -1 nogil:
    """Room for `n` contiguous rows."""
    cdef size_t size = n * (8 * weighted + like.size + 1)
    if size >= s.rooms[room].size:
        grow(s, room, size, 0)
    cdef char *data = s.rooms[room].data
    rows.weights = <double *>data if weighted else NULL
    rows.x = like[0]
    rows.x.data = data + 8 * weighted * n
    rows.x.length = n
    rows.x.stride = like.size
    rows.x.swapped = False
    rows.codes = <uint8_t *>rows.x.data + n * like.size
    rows.unusual = False
    return 0


cdef inline copy_t copy_from(Search s, Py_ssize_t base) noexcept nogil:
    """For the segments from `base` to the top of the stack."""
    return copy_t(stacked_at(s, base), s.n_segments - base, s.cursors, s.segment_of)


# Counting.

cdef void count_rows(Search s, const rows_t *rows, const bucket_map_t *m) noexcept nogil:
    cdef int64_t scratch[BLOCK]
    cdef block_t block
    cdef Py_ssize_t start = 0
    block.x = &rows.x
    block.unusual = rows.unusual
    start_counts(&s.counts, m)
    while start < rows.x.length:
        block.count = block_at(start, rows.x.length)
        block.values = fetch(&rows.x, start, block.count, NULL, <char *>scratch)
        block.codes = rows.codes + start
        block.weights = rows.weights + start if rows.weights else NULL
        count_block(&s.counts, m, &block, BLOCK, s.slots + start)
        start += BLOCK


cdef int count_sample(Search s, const bucket_map_t *m, int mass_bits) except -1 nogil:
    """Count the first level of rows in memory. Returns whether the goal is defined on them."""
    cdef counts_t *c = &s.counts
    cdef found_t *found = &s.found
    memset(c.left_out, 0, sizeof(c.left_out))
    c.fractional = False
    count_rows(s, &s.sample, m)
    found.positive_rows = total_edges(s, &WHOLE)
    found.rows = s.sample.x.length
    found.incomplete = c.left_out[<int>INCOMPLETE]
    found.weightless = c.left_out[<int>WEIGHTLESS]
    found.fractional = c.fractional
    s.progress.totals = mass_above(&s.edges, 0)
    if s.progress.goal.is_order_statistic:
        with gil:
            ask_limit(s)
    return fit_goal(&s.progress, mass_bits)


ctypedef fused mass_t:
    int64_t
    double
    sum_t


cdef inline double mass_at(const mass_t *masses, Py_ssize_t slot) noexcept nogil:
    if mass_t is sum_t:
        return sum_value(masses + slot)
    else:
        return masses[slot]


cdef void total_masses(
    const edges_t *e, const mass_t *masses, int count, const segment_t *parent
) noexcept nogil:
    """Both sides of each edge are added up, since a subtraction would lose small weights."""
    cdef sum_t neg_below = sum_t(parent.below.neg, 0), pos_below = sum_t(parent.below.pos, 0)
    cdef sum_t neg_above = sum_t(parent.above.neg, 0), pos_above = sum_t(parent.above.pos, 0)
    cdef Py_ssize_t b
    for b in range(count + 1):
        e.neg_below[b] = sum_value(&neg_below)
        e.pos_below[b] = sum_value(&pos_below)
        e.neg_above[count - b] = sum_value(&neg_above)
        e.pos_above[count - b] = sum_value(&pos_above)
        if b < count:
            sum_add(&neg_below, mass_at(masses, 2 * b))
            sum_add(&pos_below, mass_at(masses, 2 * b + 1))
            sum_add(&neg_above, mass_at(masses, 2 * (count - 1 - b)))
            sum_add(&pos_above, mass_at(masses, 2 * (count - 1 - b) + 1))


cdef inline int64_t total_edges(Search s, const segment_t *parent) noexcept nogil:
    """Fill the edges from the counts. For a whole sample, returns its positive rows."""
    cdef int m = s.counts.n_buckets
    total_rows(s.counts.rows, m, &parent.below, &parent.above, &s.edges)
    cdef double positives = min(s.edges.pos_below[m], <double>INT32_MAX)
    if s.counts.sums:
        total_masses(&s.edges, s.counts.sums, m, parent)
    return <int64_t>positives if positives >= 0 else 0


# Pruning.

cdef void score_edges(Search s) noexcept nogil:
    cdef double least = INFINITY
    cdef int side, count = s.counts.n_buckets + 1
    for side in range(2):
        if s.progress.goal.sides[side]:
            score(&s.progress.goal, &s.edges, side, 0, count, s.losses[side])
            lower_least(s.losses[side], count, &least)
    note_loss(&s.progress, least)


cdef inline void bound_buckets(Search s) noexcept nogil:
    cdef int side
    for side in range(2):
        if s.progress.goal.sides[side]:
            score(&s.progress.goal, &s.edges, side, 1, s.counts.n_buckets, s.lower_bounds[side])


cdef inline double hope(Search s) noexcept nogil:
    """No cut in the level has a lower loss."""
    cdef double least = s.progress.least
    cdef int side
    for side in range(2):
        if s.progress.goal.sides[side]:
            lower_least(s.lower_bounds[side], s.counts.n_buckets, &least)
    return least


cdef inline double on_better_side(Search s, double **by_side, Py_ssize_t b) noexcept nogil:
    cdef const bint *sides = s.progress.goal.sides
    return min(by_side[not sides[0]][b], by_side[sides[1]][b])


cdef inline bint is_tied(const counts_t *c, Py_ssize_t b) noexcept nogil:
    return c.has_extremes and c.extremes[b].low == c.extremes[b].high


cdef inline void keep_buckets(Search s) noexcept nogil:
    """List the buckets that have rows, and whose lower bound is within the bound."""
    cdef const double *first = s.lower_bounds[not s.progress.goal.sides[0]]
    cdef const double *second = s.lower_bounds[s.progress.goal.sides[1]]
    cdef const int64_t *rank = s.edges.rank
    cdef uint32_t *kept = s.kept
    cdef double bound = s.progress.bound
    cdef Py_ssize_t within = 0, count = 0, b, i
    cdef int64_t survivors = 0, size
    for b in range(s.counts.n_buckets):
        kept[within] = b
        within += min(first[b], second[b]) <= bound
    for i in range(within):
        b = kept[i]
        size = rank[b + 1] - rank[b]
        kept[count] = b
        count += size > 0
        survivors += 0 if is_tied(&s.counts, b) else size
    s.n_kept = count
    s.survivors = survivors


cdef int64_t stubborn_rows(Search s) noexcept nogil:
    """The survivors that finer buckets would hardly prune, since the risk curve is flat there."""
    cdef int64_t rows = 0, size
    cdef double at_edge
    cdef Py_ssize_t i, b
    for i in range(s.n_kept):
        b = s.kept[i]
        size = s.edges.rank[b + 1] - s.edges.rank[b]
        at_edge = min(on_better_side(s, s.losses, b), on_better_side(s, s.losses, b + 1))
        at_edge -= (at_edge - on_better_side(s, s.lower_bounds, b)) / FINER
        # The edges of a heavy bucket say little about its inside.
        if at_edge <= s.progress.bound and 4 * FINER * size <= s.survivors:
            rows += 0 if is_tied(&s.counts, b) else size
    return rows


cdef int push_segments(
    Search s, const segment_t *parent, int64_t offset, int64_t most_joined, int64_t heavy
) except -1 nogil:
    """Group the kept buckets into segments, lowest first. Their numbers start from `offset`.

    A bucket goes alone if it is tied, or has more than `heavy` rows.
    """
    if s.n_kept == 0:
        return 0
    cdef const edges_t *e = &s.edges
    cdef segment_t *base = push(s, s.n_kept)
    cdef segment_t *last = base
    cdef Py_ssize_t count = 0, i, b
    cdef int64_t start, stop, few = min(most_joined, <int64_t>min(<int>JOINED_ROWS, leaf_rows))
    cdef bint alone, joinable = False, tied
    for i in range(s.n_kept):
        b = s.kept[i]
        start = parent.rank + e.rank[b]
        stop = parent.rank + e.rank[b + 1]
        tied = is_tied(&s.counts, b)
        alone = tied or stop - start > heavy
        if alone or not joinable or stop - last.rank > (
            most_joined if start == last.rank + last.count else few
        ):
            last = base + count
            count += 1
            last.rank = start
            last.first = offset + b
            last.is_tied = tied
            last.key = s.counts.extremes[b].low if tied else 0
            last.lower_bound = INFINITY
            last.below = mass_below(e, b)
        last.count = stop - last.rank
        last.last = offset + b
        last.lower_bound = min(last.lower_bound, on_better_side(s, s.lower_bounds, b))
        last.above = mass_above(e, b + 1 - tied)
        joinable = not alone
    s.n_segments -= s.n_kept - count
    return 0


# The levels.

cdef int descend(
    Search s, const rows_t *rows, const segment_t *parent, const rows_t *spare, int depth
) except -1 nogil:
    """Search what survives of the level just bounded. Its rows go to `spare`, if there is one."""
    cdef int64_t n = s.edges.rank[s.counts.n_buckets]
    keep_buckets(s)
    cdef bint halved = 2 * s.survivors <= n
    if not halved and n >= large_rows and not rows.weights and rows.x.size >= 4:
        if 2 * stubborn_rows(s) > n:
            return sort_rows(s, rows, parent)
    # So each segment has at most half of the rows, or else the narrower range of one bucket.
    cdef Py_ssize_t base = s.n_segments
    cdef int64_t few = leaf_rows
    push_segments(s, parent, 0, max(n // 2, few) if halved else few, max(n // 8, few))
    cdef copy_t copy = copy_from(s, base)
    cdef Py_ssize_t total = start_cursors(&copy)
    cdef rows_t copied
    assert total <= n and (spare != NULL or depth < 2)
    if spare:
        copied = part_of(spare, 0, total)
    else:
        reserve_rows(s, FIRST_ROWS + depth, &rows.x, total, rows.weights != NULL, &copied)
    copy_rows(&copy, rows, s.slots, &copied)
    assert cursors_are_at_ends(&copy)
    # Rows that were themselves copied are not needed again, so the next level can use their room.
    return search_segments(s, base, &copied, rows if depth else NULL, depth + 1)


cdef int search_segments(
    Search s, Py_ssize_t base, const rows_t *rows, const rows_t *spare, int depth
) except -1 nogil:
    """Search the segments from `base` up, whose `rows` are in their order, and pop them."""
    cdef segment_t segment
    cdef rows_t part, room
    cdef bucket_map_t m
    cdef Py_ssize_t start = 0, i
    assert depth < 64
    for i in range(base, s.n_segments):
        segment = stacked_at(s, i)[0]
        if segment.lower_bound > s.progress.bound:
            pass
        elif segment.is_tied:
            take_tied(s, &segment)
        elif segment.count <= leaf_rows:
            part = part_of(rows, start, segment.count)
            rank_rows(s, &part, &segment)
        else:
            part = part_of(rows, start, segment.count)
            m = map_from_rows(&part.x, depth < VALUE_DEPTH)
            count_rows(s, &part, &m)
            total_edges(s, &segment)
            score_edges(s)
            bound_buckets(s)
            if spare:
                room = part_of(spare, start, segment.count)
            descend(s, &part, &segment, &room if spare else NULL, depth)
        start += 0 if segment.is_tied else segment.count
    s.n_segments = base
    return 0


cdef void take_tied(Search s, const segment_t *segment) noexcept nogil:
    cdef edges_t *e = &s.edges
    s.counts.n_buckets = 0  # only the edge below it is scored
    e.rank[0] = 0
    e.rank[1] = segment.count
    e.neg_below[0] = segment.below.neg
    e.pos_below[0] = segment.below.pos
    e.neg_above[0] = segment.above.neg
    e.pos_above[0] = segment.above.pos
    score_edges(s)
    take_values(&s.progress, e, s.losses, &segment.key, 1, segment.rank)


cdef inline void rank_rows(Search s, const rows_t *rows, const segment_t *segment) noexcept nogil:
    """The last level, in which a row's bucket is its rank."""
    cdef int64_t keys[MAX_LEAF_ROWS]
    cdef int count = rows.x.length
    cdef block_t block = block_t(&rows.x, rows.x.data, rows.codes, rows.weights, count, False)
    rank_slots(&rows.x, rows.codes, s.slots, keys)
    # Empty buckets make the edges fill whole vectors.
    clear_counts(&s.counts, count | 3, False)
    tally_slots(s.counts.rows, s.slots, count, rows.x.data, 0)
    if rows.weights:
        add_weights(&s.counts, &block, s.slots)
    total_edges(s, segment)
    score_edges(s)
    take_values(&s.progress, &s.edges, s.losses, keys, count, segment.rank)


cdef int sort_rows(Search s, const rows_t *rows, const segment_t *parent) except -1 with gil:
    """In place of more levels, sort each class of the unweighted rows just counted, and merge."""
    cdef int m = s.counts.n_buckets, size = rows.x.size, count, b
    cdef Py_ssize_t n = s.edges.rank[m], n0 = <Py_ssize_t>(s.edges.neg_below[m] - parent.below.neg)
    key_array = np.empty(n, np.int64)
    cdef int64_t[::1] keys = key_array
    with nogil:
        if size == 8:
            split_values(rows, s.slots, 2 * m, <uint64_t *>&keys[0], n)
        else:
            split_values(rows, s.slots, 2 * m, <uint32_t *>&keys[0], n)
    # NumPy sorts floats faster than their keys, and integers faster than times.
    values = key_array.view(f"{chr(rows.x.kind) if rows.x.kind in b'fu' else 'i'}{size}")
    values[:n0].sort()
    values[n0:n].sort()
    cdef int64_t scratch[BLOCK]
    cdef int64_t up_to[2][BLOCK + 1]
    cdef merge_t merge = merge_t(&keys[0], &keys[0] + n0, n0, n - n0, 0, 0)
    cdef segment_t done = parent[0]
    cdef Py_ssize_t start = (n - 1) // BLOCK * BLOCK
    with nogil:
        # Backwards, since a key may be wider than its value.
        while start >= 0:
            count = block_at(start, n)
            memcpy(scratch, <char *>&keys[0] + start * size, count * size)
            decode_keys(&rows.x, <char *>scratch, count, &keys[start])
            start -= BLOCK
        while merge.i + merge.j < n:
            up_to[0][0] = merge.i
            up_to[1][0] = merge.j
            done.rank = parent.rank + merge.i + merge.j
            done.below = masses_t(parent.below.neg + merge.i, parent.below.pos + merge.j)
            count = merge_values(&merge, False, scratch, up_to[0] + 1, up_to[1] + 1)
            done.above.neg = parent.above.neg + (merge.n0 - merge.i)
            done.above.pos = parent.above.pos + (merge.n1 - merge.j)
            for b in range(count):
                s.counts.rows[2 * b] = up_to[0][b + 1] - up_to[0][b]
                s.counts.rows[2 * b + 1] = up_to[1][b + 1] - up_to[1][b]
            s.counts.n_buckets = count
            total_edges(s, &done)
            score_edges(s)
            take_values(&s.progress, &s.edges, s.losses, scratch, count, done.rank)
    return 0


cdef void split_values(
    const rows_t *rows, const uint16_t *slots, int n_slots, bits_t *out, Py_ssize_t n
) noexcept nogil:
    """Copy the `n` rows that were counted: negatives to the front, positives to the back."""
    cdef int64_t scratch[BLOCK]
    cdef const char *values
    cdef bits_t value
    cdef Py_ssize_t front = 0, back = n - 1, start = 0, count, positive, i
    while start < rows.x.length:
        count = block_at(start, rows.x.length)
        values = fetch(&rows.x, start, count, NULL, <char *>scratch)
        for i in range(count):
            if slots[start + i] < n_slots:
                positive = slots[start + i] & 1
                memcpy(&value, values + i * sizeof(bits_t), sizeof(bits_t))
                out[front] = value
                out[back] = value
                front += 1 - positive
                back -= positive
        start += BLOCK
    assert front == back + 1


# Results.

cdef dict as_cut(const found_t *found, dtype, bint weighted, bint with_ends):
    """With `with_ends`, a constant rule has the value beside its cut, as any other rule does."""
    cdef rule_t rule = found.rule
    require(AT_LEAST <= rule.outcome <= UNSETTLED, "no such outcome")
    cdef Form form = form_for(dtype)
    cdef dict cut = BLANK_CUT.copy()
    cut["direction"] = DIRECTIONS[rule.outcome]
    if rule.outcome <= AT_MOST or with_ends and rule.outcome != NEVER:
        cut["threshold"] = form.value_of(rule.threshold)
    if rule.outcome <= AT_MOST or with_ends and rule.outcome != ALWAYS:
        cut["neighbor"] = form.value_of(rule.neighbor)
    cut["tp"] = as_mass(rule.tp, weighted)
    cut["fp"] = as_mass(rule.fp, weighted)
    cut["fn"] = as_mass(rule.fn, weighted)
    cut["tn"] = as_mass(rule.tn, weighted)
    cut["n"] = found.rows - found.incomplete - found.weightless
    if found.incomplete:
        cut["n_dropped"] = found.incomplete
    if weighted:
        cut["_total_weight"] = rule.tp + rule.fp + rule.fn + rule.tn
        cut["_whole_weights"] = not found.fractional
    cut["empirical_risk"] = rule.loss
    cut["_dtype"] = form.name
    return cut


cdef inline object as_mass(double mass, bint weighted):
    if weighted:
        return mass
    return <int64_t>mass
