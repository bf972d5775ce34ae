"""The cut of least squared error in a score, for one column or many.

Rows are added up in buckets of keys. No cut inside a bucket beats one that takes all its positive
terms, or all its negative ones, so most buckets are pruned. The rest are divided again, until a few
rows are left to sort. The buckets' shape affects speed, and never the answer.
"""

cimport cython
from libc.math cimport INFINITY, ceil, fabs, floor, frexp, isfinite, ldexp, rint, sqrt
from libc.stdint cimport INT64_MAX, INT64_MIN, int32_t, int64_t, uint8_t, uint16_t, uint32_t
from libc.stdlib cimport llabs
from libc.string cimport memset

from erm_fast._kernels.common.checks cimport require
from erm_fast._kernels.common.columns cimport (
    BLOCK, Buffer, bit_length, block_at, column_t, decode_keys, fetch, float_of_key, open_column,
    read_keys, form_for,
)
from erm_fast._kernels.common.memory cimport Memory
from erm_fast._kernels.common.tiles cimport transpose_tile
from erm_fast._kernels.sorted.hazards cimport RiskSets
from erm_fast._kernels.sorted.split_grids cimport (
    MOST_LEVELS, bucket_count, grid_of_keys, grid_of_sample,
)
from erm_fast._kernels.sorted.split_rows cimport (
    add_sides, bucket_of_key, fill_slots, fill_terms, grid_t, mass_of, scores_t, sides_t, term_of,
    wide_t, widen_range,
)
from erm_fast._kernels.sorted.ties cimport HASHED_ROWS, hash_bits, meets_again

import numpy as np

cdef enum:
    LEAF_ROWS = 24  # so few are sorted
    UNROLLED = 8  # rows to each turn of the two tightest loops
    TILE_BYTES = 1 << 18

# Cuts that gain within this proportion of the best count as tied with it.
cdef double SAME_GAIN = 1e-12

cpdef enum SplitOutcome:
    SPLIT, NO_CUT, MISSING_X, CONSTANT_SCORES, UNUSABLE_SCORES


cdef struct total_t:
    int64_t term  # the sum of the rows' weighted, centred scores
    int64_t mass  # their number, or their weight in fixed point


cdef struct row_t:
    int64_t key
    total_t total  # of one row, or of several with this key
    int64_t run  # the place on the stack of the run that it is bound for


cdef struct edge_t:
    total_t below  # of all rows in lower buckets
    double spread  # the product of the masses on its two sides
    double reach  # the greatest size of the terms' sum at a cut in the bucket above it


cdef struct run_t:
    Py_ssize_t start, count  # where its rows lie
    total_t below  # of all rows with lesser keys
    double bound  # no cut below one of its rows gains more


cdef struct split_t:
    int64_t outcome  # a SplitOutcome; unless it is SPLIT, the rest is zero
    int64_t threshold, neighbor  # the keys on either side of the cut
    int64_t may_tie  # if not, all the column's values differ
    double low_weight, high_weight  # of each side's rows
    double low_mean, high_mean  # of the values
    double statistic  # the standardised sum of the scores on one side
    double risk  # the mean squared error in the scores
    double hazard_ratio  # of the high side against the low


cdef split_t blank
SPLITS = np.asarray(<split_t[:1]>&blank).dtype


cpdef double least_rows(double min_share, double rows) noexcept:
    """How many of the rows each side of a cut must keep."""
    # As a product of floats, 0.29 * 100 falls short of 29.
    return max(floor(min_share * rows * (1 + 4e-16)), 1)


cdef Buffer open_doubles(array, column_t *column):
    cdef Buffer held = open_column(array, column)
    cdef bint is_plain = column.size == 8 and not column.swapped and <size_t>column.data % 8 == 0
    require(
        column.kind == b"f" and is_plain and (column.stride == 8 or column.length < 2),
        "scores and weights are contiguous doubles",
    )
    return held


cdef bint find_range(const column_t *column, double *least, double *most) noexcept nogil:
    """Returns whether all the doubles are finite."""
    cdef int64_t keys[BLOCK]
    cdef int64_t low = INT64_MAX, high = INT64_MIN
    cdef Py_ssize_t start = 0
    cdef int count
    while start < column.length:
        count = block_at(start, column.length)
        read_keys(column, start, count, keys)
        widen_range(keys, count, &low, &high)
        start += count
    least[0], most[0] = float_of_key(8, low), float_of_key(8, high)
    return isfinite(least[0]) and isfinite(most[0])


cdef SplitOutcome scale_scores(
    scores_t *scores, const column_t *column, int64_t mass
) noexcept nogil:
    """Choose the fixed point, given `shares`, `unit` and `unit_mass`."""
    cdef double least, most
    if not find_range(column, &least, &most):
        return UNUSABLE_SCORES
    if least == most:
        return CONSTANT_SCORES
    scores.values = <const double *>column.data
    # The difference of two floats within a factor of 2 is exact.
    scores.origin = least if most <= 2 * least or least >= 2 * most else 0
    cdef int exponent, bits
    frexp(max(fabs(least - scores.origin), fabs(most - scores.origin)), &exponent)
    frexp(scores.unit / 2, &bits)
    scores.root = ldexp(1, <int>floor((bits - exponent) / 2.0))
    scores.centre = 0
    cdef int64_t terms[BLOCK]
    cdef int64_t total = 0
    cdef Py_ssize_t start = 0
    while start < column.length:
        fill_terms(scores, start, block_at(start, column.length), terms, &total)
        start += BLOCK
    scores.centre = rint(total * scores.unit_mass / mass)
    scores.centre = max(-scores.unit, min(scores.centre, scores.unit))
    return SPLIT


cdef inline int64_t bucket_mass(const total_t *cells, Py_ssize_t bucket) noexcept nogil:
    return cells[2 * bucket].mass + cells[2 * bucket + 1].mass


cdef inline double spread_at(int64_t below, int64_t mass) noexcept nogil:
    return <double>below * (mass - below)


cdef inline double gain_at(total_t below, int64_t mass, double drift) noexcept nogil:
    """In proportion to the squared error that a cut removes."""
    cdef double excess = below.term - below.mass * drift
    return excess * excess / spread_at(below.mass, mass)


cdef inline double value_of(wide_t total, double unit) noexcept nogil:
    return total.whole + total.fraction / unit


cdef inline double high_sum(const sides_t *sums, double unit) noexcept nogil:
    return value_of(
        wide_t(sums.both.whole - sums.low.whole, sums.both.fraction - sums.low.fraction), unit
    )


cdef void set_means(
    split_t *found, const scores_t *scores, const sides_t *sums, double low_share, double high_share
) noexcept nogil:
    cdef double low = sums.low_centre + value_of(sums.low, scores.unit) / low_share
    cdef double high = sums.high_centre + high_sum(sums, scores.unit) / high_share
    found.low_mean = scores.origin + low / scores.root / scores.root
    found.high_mean = scores.origin + high / scores.root / scores.root


cdef inline void add_row(total_t *cell, int64_t term, int64_t mass) noexcept nogil:
    cell.term += term
    cell.mass += mass


cdef inline int pick_rows(
    const uint16_t *slots, int count, const uint8_t *survives, uint16_t *picks
) noexcept nogil:
    """List the rows whose slots survive, with no branch, and return how many there are."""
    cdef Py_ssize_t picked = 0, first = 0, i
    while first + UNROLLED <= count:
        for i in range(UNROLLED):
            picks[picked] = <uint16_t>(first + i)
            picked += survives[slots[first + i]]
        first += UNROLLED
    for i in range(first, count):
        picks[picked] = <uint16_t>i
        picked += survives[slots[i]]
    return <int>picked


@cython.final
cdef class SplitSearch:
    """Searches columns against one score for each row. It serves one thread at a time.

    Each side keeps `min_share` of the weight, rounded down if the weights are `whole`. The means
    are of `values`, or else of the scores. Weights are positive, and arrays contiguous doubles.
    """

    cdef readonly int state  # a SplitOutcome: SPLIT if the scores can be split
    cdef Py_ssize_t n
    cdef scores_t scores, values
    cdef bint has_values
    cdef RiskSets risk_sets
    cdef tuple held  # the buffers that `scores` and `values` point into
    cdef int64_t mass, least_mass  # of all rows, and of a side
    cdef int weight_exponent  # a mass times 2 to this is a weight
    cdef double observations  # the rows, or what whole weights add up to

    cdef Memory fixed  # what the pointers below lead to, except for rows
    cdef Memory gathered  # `rows` and `spare`
    cdef Memory shares, hashed, hazards, tile  # scaled weights, fingerprints, Cox's, transposed x
    cdef int buckets  # at most, in one level
    cdef total_t *cells  # of each slot
    cdef edge_t *edges  # below each bucket, and above the last
    cdef uint8_t *survives  # whether each slot's bucket is on the stack
    cdef int32_t *run_of  # and if so, each bucket's place there
    cdef uint16_t *slots  # of each row
    cdef run_t *runs  # a stack of the buckets left to search, with the lowest on top
    cdef Py_ssize_t depth  # of that stack
    cdef row_t *rows  # of the runs on the stack
    cdef row_t *spare  # those on their way to a run

    cdef int64_t residue  # the sum of all terms, which rounding keeps from 0
    cdef double drift  # that for each unit of mass
    cdef double greatest, cutoff  # the best gain so far, and the least that ties with it
    cdef double chosen_gain  # that of the lowest cut that ties
    cdef int64_t chosen_key  # the key just above that cut
    cdef total_t chosen_below
    cdef bint passed_over  # a better cut than the chosen one was left out as a tie

    def __cinit__(
        self, scores, weights, double min_share, bint whole, values, RiskSets risk_sets
    ):
        cdef column_t score_column, value_column
        self.has_values = values is not None
        self.held = (
            open_doubles(scores, &score_column),
            open_doubles(values, &value_column) if self.has_values else None,
        )
        self.n, self.risk_sets = score_column.length, risk_sets
        require(0 <= min_share <= 0.5, "min_share is out of range")
        require(not self.has_values or value_column.length == self.n, "the values are ragged")
        require(risk_sets is None or risk_sets.codes.shape[0] == self.n, "the times are ragged")
        if self.n < 2:
            self.state = NO_CUT if self.n else UNUSABLE_SCORES
            return
        # A centred term is at most twice this, so n of them cannot overflow.
        self.scores.unit = ldexp(1, min(50, 61 - bit_length(self.n)))
        self.scores.unit_mass, self.mass = 1, self.n
        if weights is not None:
            self.weigh(weights)
        self.set_least_mass(min_share, whole)
        self.values = self.scores
        with nogil:
            self.state = scale_scores(&self.scores, &score_column, self.mass)
            if self.has_values and self.state == SPLIT:
                self.state = scale_scores(&self.values, &value_column, self.mass)
        self.make_room()

    cdef int weigh(self, weights) except -1:
        cdef column_t column
        cdef Buffer _held = open_doubles(weights, &column)
        cdef double least, most, mass
        require(column.length == self.n, "the weights are ragged")
        require(find_range(&column, &least, &most) and least > 0, "a weight is out of range")
        cdef int bits
        frexp(most, &self.weight_exponent)
        frexp(self.scores.unit / 2, &bits)
        self.weight_exponent -= bits
        self.shares = Memory.__new__(Memory)
        cdef double *shares = <double *>self.shares.reserve(self.n * sizeof(double))
        self.scores.shares, self.scores.unit_mass, self.mass = shares, self.scores.unit, 0
        cdef Py_ssize_t row
        for row in range(self.n):
            mass = max(rint(ldexp((<const double *>column.data)[row], -self.weight_exponent)), 1)
            shares[row] = mass / self.scores.unit
            self.mass += <int64_t>mass
        return 0

    cdef void set_least_mass(self, double min_share, bint whole) noexcept:
        cdef double weight = ldexp(<double>self.mass, self.weight_exponent), least
        self.observations = weight if whole else self.n
        if whole:
            least = ldexp(least_rows(min_share, weight), -self.weight_exponent)
        else:
            # Ten weights of 0.1 make up a tenth of a hundred, however they were rounded.
            least = min_share * self.mass * (1 - 1e-14) - self.n
        self.least_mass = <int64_t>max(ceil(least), 1)

    cdef int make_room(self) except -1:
        cdef Py_ssize_t buckets = bucket_count(self.n), runs = min(self.n, MOST_LEVELS * buckets)
        self.buckets = <int>buckets
        self.fixed, self.gathered = Memory.__new__(Memory), Memory.__new__(Memory)
        self.cells = <total_t *>self.fixed.reserve(
            (buckets + 1) * (2 * sizeof(total_t) + sizeof(edge_t) + sizeof(int32_t) + 2)
            + runs * sizeof(run_t) + self.n * sizeof(uint16_t)
        )
        self.edges = <edge_t *>(self.cells + 2 * buckets)
        self.runs = <run_t *>(self.edges + buckets + 1)
        self.run_of = <int32_t *>(self.runs + runs)
        self.slots = <uint16_t *>(self.run_of + buckets)
        self.survives = <uint8_t *>(self.slots + self.n)
        if self.risk_sets is not None:
            self.hazards = Memory.__new__(Memory)
            self.hazards.reserve(self.risk_sets.room())
        return 0

    def column(self, x):
        """The fields of SPLITS as a tuple, with x's own values for keys and no `may_tie`."""
        cdef column_t column
        cdef Buffer _held = open_column(x, &column)
        cdef split_t found
        require(column.length == self.n, "the column does not match the scores")
        with nogil:
            self.split(&column, False, &found)
        form = form_for(x.dtype)
        threshold, neighbor = form.value_of(found.threshold), form.value_of(found.neighbor)
        return (
            found.outcome, threshold, neighbor, found.low_weight, found.high_weight, found.low_mean,
            found.high_mean, found.statistic, found.risk, found.hazard_ratio,
        )

    def columns(self, x):
        """An array of SPLITS, for the rows of the (k, n) array `x`."""
        require(x.ndim == 2 and len(x) > 0, "a matrix has two dimensions, and a column")
        cdef column_t first, column
        cdef Buffer _held = open_column(x[0], &first)
        require(first.length == self.n, "the columns do not match the scores")
        result = np.zeros(len(x), SPLITS)
        cdef split_t[::1] found = result
        cdef Py_ssize_t step = x.strides[0], count = len(x), start = 0, width, j
        # An odd number of cache lines keeps the columns out of each other's way in the cache.
        cdef Py_ssize_t pitch = (self.n * first.size + 63) // 64 * 64 | 64
        cdef Py_ssize_t most = max(TILE_BYTES // pitch, 8)
        cdef bint transposes = count > 1 and llabs(step) < llabs(first.stride)
        self.tile, self.hashed = Memory.__new__(Memory), Memory.__new__(Memory)
        with nogil:
            while start < count:
                width = min(most, count - start)
                column = first
                column.data += start * step
                if transposes:
                    transpose_tile(&column, step, width, self.tile.reserve(width * pitch), pitch)
                    column.data, column.stride = self.tile.data, first.size
                for j in range(width):
                    self.split(&column, True, &found[start + j])
                    column.data += pitch if transposes else step
                start += width
        return result

    cdef int split(self, const column_t *x, bint seeks_ties, split_t *found) except -1 nogil:
        memset(found, 0, sizeof(split_t))
        found.outcome = self.state
        if self.state != SPLIT:
            return 0
        self.greatest, self.cutoff = 0, -1
        found.outcome = self.search(x)
        # Knowing the best gain from the start, it takes the first cut that ties, and keeps it.
        if found.outcome == SPLIT and self.passed_over:
            found.outcome = self.search(x)
        if found.outcome != SPLIT:
            return 0
        cdef uint32_t *seen = NULL
        if seeks_ties and self.n <= HASHED_ROWS:
            seen = <uint32_t *>self.hashed.filled(sizeof(uint32_t) << hash_bits(self.n), 0)
        self.describe(x, seen, found)
        return 0

    cdef int search(self, const column_t *x) except -1 nogil:
        cdef grid_t grid = grid_of_sample(x, self.buckets)
        if not self.add_up(x, &grid):
            return MISSING_X
        self.depth, self.chosen_gain, self.passed_over = 0, -INFINITY, False
        cdef int64_t surviving = self.prune(grid.buckets, total_t(0, 0))
        cdef Py_ssize_t room = self.n if self.scores.shares else surviving
        self.rows = <row_t *>self.gathered.reserve(2 * room * sizeof(row_t) + 1)
        self.spare = self.rows + room
        self.distribute(0, self.gather(x), 0)
        cdef run_t run
        while self.depth:
            self.depth -= 1
            run = self.runs[self.depth]
            if run.bound < self.cutoff:
                continue
            if run.count <= LEAF_ROWS:
                self.sweep(run)
            else:
                self.divide(run)
        return SPLIT if self.chosen_gain > -INFINITY else NO_CUT

    cdef bint add_up(self, const column_t *x, const grid_t *grid) noexcept nogil:
        """Give each row a slot, and total the slots. Returns False if a value is missing."""
        cdef int64_t keys[BLOCK]
        cdef int64_t terms[BLOCK]
        cdef total_t *cells = self.cells
        cdef uint16_t *slots
        cdef Py_ssize_t start = 0, first, i
        cdef int count
        memset(cells, 0, 2 * grid.buckets * sizeof(total_t))
        self.residue = 0
        while start < self.n:
            count, slots = block_at(start, self.n), self.slots + start
            if read_keys(x, start, count, keys):
                return False
            fill_terms(&self.scores, start, count, terms, &self.residue)
            fill_slots(grid, keys, terms, count, slots)
            first = 0
            while first + UNROLLED <= count and not self.scores.shares:
                for i in range(UNROLLED):
                    add_row(&cells[slots[first + i]], terms[first + i], 1)
                first += UNROLLED
            for i in range(first, count):
                add_row(&cells[slots[i]], terms[i], mass_of(&self.scores, start + i))
            start += count
        self.drift = <double>self.residue / self.mass
        return True

    cdef inline void note(self, double gain) noexcept nogil:
        # Rounding the terms can give this much to a cut that gains nothing.
        cdef double rows_per_mass = <double>self.n / self.mass
        self.greatest = max(self.greatest, gain)
        self.cutoff = self.greatest * (1 - SAME_GAIN) - 4 * rows_per_mass * rows_per_mass

    cdef int64_t prune(self, int buckets, total_t start) noexcept nogil:
        """Stack the buckets that may hold the best cut, and return their mass."""
        cdef const total_t *cells = self.cells
        cdef edge_t *edges = self.edges
        cdef total_t below = start
        cdef double best = 0, drift = self.drift, slack = fabs(<double>self.residue), gain
        cdef int64_t mass = self.mass, least = self.least_mass, first, last, surviving = 0
        cdef int64_t rises, falls
        cdef Py_ssize_t bucket = 0, lowest, stop
        memset(self.survives, 0, 2 * buckets)
        while bucket < buckets and below.mass + bucket_mass(cells, bucket) <= least:
            below.term += cells[2 * bucket].term + cells[2 * bucket + 1].term
            below.mass += bucket_mass(cells, bucket)
            bucket += 1
        lowest = bucket
        while bucket < buckets and below.mass <= mass - least:
            rises, falls = cells[2 * bucket].term, cells[2 * bucket + 1].term
            edges[bucket].below = below
            edges[bucket].spread = spread_at(below.mass, mass)
            edges[bucket].reach = slack + max(below.term + rises, -below.term - falls)
            # Only the lowest edge can leave too little below it.
            if bucket > lowest:
                gain = gain_at(below, mass, drift)
                best = gain if gain > best else best
            below.term += rises + falls
            below.mass += bucket_mass(cells, bucket)
            bucket += 1
        stop = bucket
        edges[stop].below, edges[stop].spread = below, spread_at(below.mass, mass)
        self.note(best)
        # The margin covers rounding.
        cdef double cutoff = self.cutoff * (1 - SAME_GAIN), reach, spread
        for bucket in range(stop - 1, lowest - 1, -1):
            reach = edges[bucket].reach * edges[bucket].reach
            if reach < cutoff * min(edges[bucket].spread, edges[bucket + 1].spread):
                continue
            below = edges[bucket].below
            first = max(below.mass, least)
            last = min(edges[bucket + 1].below.mass - 1, mass - least)
            spread = min(spread_at(first, mass), spread_at(last, mass))
            if first <= last and reach >= cutoff * spread:
                self.survives[2 * bucket], self.survives[2 * bucket + 1] = True, True
                self.run_of[bucket] = <int32_t>self.depth
                self.runs[self.depth] = run_t(0, 0, below, reach / spread * (1 + SAME_GAIN))
                self.depth += 1
                surviving += bucket_mass(cells, bucket)
        return surviving

    cdef Py_ssize_t gather(self, const column_t *x) noexcept nogil:
        """Copy the rows of the stacked buckets to `spare`, and return how many there are."""
        cdef uint16_t picks[BLOCK]
        cdef int64_t keys[BLOCK]
        cdef int64_t scratch[BLOCK]
        cdef Py_ssize_t start = 0, kept = 0, row
        cdef total_t total
        cdef int i, count, picked
        while start < self.n:
            count = block_at(start, self.n)
            picked = pick_rows(self.slots + start, count, self.survives, picks)
            decode_keys(x, fetch(x, start, picked, picks, <char *>scratch), picked, keys)
            for i in range(picked):
                row = start + picks[i]
                total = total_t(term_of(&self.scores, row), mass_of(&self.scores, row))
                kept = self.keep(row_t(keys[i], total, self.run_of[self.slots[row] >> 1]), kept)
            start += count
        return kept

    cdef inline Py_ssize_t keep(self, row_t row, Py_ssize_t kept) noexcept nogil:
        """Add a row to the `kept` in `spare`. One that ties with its run's first joins that."""
        cdef run_t *run = &self.runs[row.run]
        run.start = run.start if run.count else kept
        cdef row_t *first = &self.spare[run.start]
        self.spare[kept] = row
        if (first.key == row.key) & (run.count > 0):
            add_row(&first.total, row.total.term, row.total.mass)
            return kept
        run.count += 1
        return kept + 1

    cdef void distribute(self, Py_ssize_t bottom, Py_ssize_t kept, Py_ssize_t start) noexcept nogil:
        """Move the rows in `spare` to their runs, which are stacked from `bottom` up."""
        cdef Py_ssize_t i
        cdef run_t *run
        for i in range(bottom, self.depth):
            start += self.runs[i].count
            self.runs[i].start = start
        for i in range(kept):
            run = &self.runs[self.spare[i].run]
            run.start -= 1
            self.rows[run.start] = self.spare[i]

    cdef void divide(self, run_t run) noexcept nogil:
        cdef row_t *rows = self.rows + run.start
        cdef int64_t least = INT64_MAX, most = INT64_MIN
        cdef Py_ssize_t i, kept = 0, bottom = self.depth
        cdef int bucket
        for i in range(run.count):
            least, most = min(least, rows[i].key), max(most, rows[i].key)
        cdef grid_t grid = grid_of_keys(least, most, bucket_count(run.count))
        memset(self.cells, 0, 2 * grid.buckets * sizeof(total_t))
        for i in range(run.count):
            bucket = bucket_of_key(&grid, rows[i].key)
            add_row(
                &self.cells[2 * bucket + (rows[i].total.term < 0)],
                rows[i].total.term,
                rows[i].total.mass,
            )
        self.prune(grid.buckets, run.below)
        for i in range(run.count):
            bucket = bucket_of_key(&grid, rows[i].key)
            if self.survives[2 * bucket]:
                kept = self.keep(row_t(rows[i].key, rows[i].total, self.run_of[bucket]), kept)
        self.distribute(bottom, kept, run.start)

    cdef void sweep(self, run_t run) noexcept nogil:
        """Sort a few rows, and try the cut below each key."""
        cdef row_t *rows = self.rows + run.start
        cdef row_t row
        cdef total_t below = run.below
        cdef Py_ssize_t i, place
        for i in range(1, run.count):
            row, place = rows[i], i
            while place and rows[place - 1].key > row.key:
                rows[place] = rows[place - 1]
                place -= 1
            rows[place] = row
        for i in range(run.count):
            if i == 0 or rows[i].key != rows[i - 1].key:
                self.offer(rows[i].key, below)
            add_row(&below, rows[i].total.term, rows[i].total.mass)

    cdef inline void offer(self, int64_t key, total_t below) noexcept nogil:
        """Cuts come in rising order, and the lowest of those that tie with the best wins."""
        if below.mass < self.least_mass or self.mass - below.mass < self.least_mass:
            return
        cdef double gain = gain_at(below, self.mass, self.drift)
        if gain < self.cutoff:
            return
        self.note(gain)
        if self.chosen_gain < self.cutoff:
            self.chosen_gain, self.chosen_key, self.chosen_below = gain, key, below
        elif gain > self.chosen_gain:
            self.passed_over = True

    cdef void describe(self, const column_t *x, uint32_t *seen, split_t *found) noexcept nogil:
        """One more pass gives all that is said of the chosen cut. `seen` is an empty hash table."""
        cdef total_t below = self.chosen_below
        cdef int64_t above = self.mass - below.mass
        cdef double unit = self.scores.unit, root = self.scores.root
        cdef double low_share = below.mass / self.scores.unit_mass
        cdef double high_share = above / self.scores.unit_mass
        # Each side is summed about its own mean, so that a close fit loses no digits.
        cdef sides_t sums = self.no_sums(
            &self.scores,
            self.scores.centre + below.term / low_share,
            self.scores.centre + (self.residue - below.term) / high_share,
        )
        cdef sides_t value_sums = self.no_sums(&self.values, 0, 0)
        cdef int64_t keys[BLOCK]
        cdef Py_ssize_t start = 0
        cdef int count
        found.may_tie = seen == NULL
        while start < self.n:
            count = block_at(start, self.n)
            read_keys(x, start, count, keys)
            add_sides(&self.scores, start, keys, count, &sums)
            if self.has_values:
                add_sides(&self.values, start, keys, count, &value_sums)
            if self.risk_sets is not None:
                self.risk_sets.tally(start, count, keys, self.chosen_key, self.hazards.data)
            if not found.may_tie:
                found.may_tie = meets_again(seen, hash_bits(self.n), keys, count)
            start += count
        found.threshold, found.neighbor = self.chosen_key, sums.neighbor
        found.low_weight = ldexp(<double>below.mass, self.weight_exponent)
        found.high_weight = ldexp(<double>above, self.weight_exponent)
        cdef double low = value_of(sums.low, unit) / low_share
        cdef double high = high_sum(&sums, unit) / high_share
        cdef double step = sums.high_centre - sums.low_centre + (high - low)
        cdef double between = step * step * low_share * high_share / (low_share + high_share)
        cdef double within = 4 * unit * value_of(sums.squares, unit)
        within = max(within - low * low * low_share - high * high * high_share, 0)
        if between > 0:
            found.statistic = sqrt((self.observations - 1) * (between / (between + within)))
        found.risk = within / (low_share + high_share) / root / root / root / root
        if self.has_values:
            set_means(found, &self.values, &value_sums, low_share, high_share)
        else:
            set_means(found, &self.scores, &sums, low_share, high_share)
        if self.risk_sets is not None:
            found.hazard_ratio = self.risk_sets.hazard_ratio(self.hazards.data)

    cdef sides_t no_sums(self, const scores_t *scores, double low, double high) noexcept nogil:
        """`low` and `high` are about each side's mean, in scaled values."""
        cdef sides_t sums
        memset(&sums, 0, sizeof(sums))
        sums.threshold, sums.neighbor = self.chosen_key, INT64_MIN
        sums.low_centre = max(-scores.unit, min(rint(low), scores.unit))
        sums.high_centre = max(-scores.unit, min(rint(high), scores.unit))
        return sums
