"""What a search looks for, the best rules so far, and the rule that breaks their ties."""

from libc.math cimport INFINITY
from libc.stdint cimport int64_t

from erm_fast._kernels.common.losses cimport cells_t, loss_at, loss_t, score_all
from erm_fast._kernels.search.loops cimport edges_t, masses_t


# The first two are also the sides of a cut that a rule can flag. UNDEFINED: the loss lacks a
# class. BEATEN: no rule comes near the ceiling. UNSETTLED: the search is not finished.
cdef enum:
    AT_LEAST, AT_MOST, ALWAYS, NEVER, UNDEFINED, BEATEN, UNSETTLED


cdef struct goal_t:
    loss_t loss  # once the classes are counted, it is fitted to their totals
    bint sides[2]  # whether AT_LEAST and AT_MOST are allowed
    double tolerance  # losses this close to the least, in proportion, are tied
    bint is_order_statistic  # the fields below then take the place of `loss`
    bint from_bottom  # whether rows are counted from the least value up
    masses_t counted  # 1 for each class that is counted, or else 0
    double allowed  # the cut passes as many rows as it can, and at most this many that count


cdef struct rule_t:
    int64_t outcome  # AT_LEAST or one of those after it
    int64_t threshold  # the key of the flagged value beside the cut
    int64_t neighbor  # and of the unflagged one
    double tp  # the mass of the positives that are flagged
    double fp  # of the negatives that are flagged
    double fn  # of the other positives
    double tn  # of the other negatives
    double loss  # in the kernel's own units


# It holds no pointer, so that it can be sent to a worker.
cdef struct progress_t:
    goal_t goal  # of this search
    masses_t totals  # of the sample
    double least  # the least loss so far
    double bound  # the greatest loss that ties with it
    rule_t leaders[2]  # each side's most preferred rule within the bound
    bint lost_leader  # a leader fell out of the bound, and a rule that it displaced may not have
    int64_t least_key  # of the sample, once that value has been taken
    int64_t last_key  # of the last value taken
    int64_t last_rank  # the rows up to and including that value; -1 before the first


cdef inline void forget_rules(progress_t *p) noexcept nogil:
    p.leaders[0].outcome = UNSETTLED
    p.leaders[1].outcome = UNSETTLED
    p.lost_leader = False
    p.last_rank = -1


cdef inline void note_loss(progress_t *p, double loss) noexcept nogil:
    cdef int side
    if not loss < p.least:
        return
    p.bound = loss + loss * p.goal.tolerance
    for side in range(2):
        if p.leaders[side].outcome != UNSETTLED and p.leaders[side].loss > p.bound:
            p.lost_leader |= p.least <= p.bound
            p.leaders[side].outcome = UNSETTLED
    p.least = loss


cdef inline double rows_not_passed(const goal_t *g, masses_t below, masses_t above) noexcept nogil:
    """The loss of an order statistic. It is infinite if the cut passes too many that count."""
    cdef masses_t passed = below if g.from_bottom else above
    cdef masses_t rest = above if g.from_bottom else below
    if g.counted.neg * passed.neg + g.counted.pos * passed.pos > g.allowed:
        return INFINITY
    return rest.neg + rest.pos


cdef inline masses_t mass_below(const edges_t *e, Py_ssize_t edge) noexcept nogil:
    return masses_t(e.neg_below[edge], e.pos_below[edge])


cdef inline masses_t mass_above(const edges_t *e, Py_ssize_t edge) noexcept nogil:
    return masses_t(e.neg_above[edge], e.pos_above[edge])


cdef inline cells_t cells_of(const edges_t *e, int side, int ideal) noexcept nogil:
    """The counts of one side's rules by edge; or with `ideal`, by bucket, classified perfectly."""
    if side == AT_LEAST:
        return cells_t(e.pos_above, e.neg_above + ideal, e.pos_below, e.neg_below + ideal)
    return cells_t(e.pos_below + ideal, e.neg_below, e.pos_above + ideal, e.neg_above)


cdef inline void score(
    const goal_t *g, const edges_t *e, int side, int ideal, int count, double *losses
) noexcept nogil:
    """The loss at each edge; or with `ideal`, a bound for the cuts in and beside each bucket."""
    cdef int b
    if not g.is_order_statistic:
        score_all(g.loss, cells_of(e, side, ideal), count, losses)
        return
    for b in range(count):
        losses[b] = rows_not_passed(g, mass_below(e, b), mass_above(e, b + ideal))


cdef inline rule_t constant_rule(const progress_t *p, int outcome) noexcept nogil:
    """It flags every row if the outcome is ALWAYS, and otherwise none."""
    cdef masses_t none = masses_t(0, 0)
    cdef masses_t above = p.totals if outcome == ALWAYS else none
    cdef masses_t below = none if outcome == ALWAYS else p.totals
    cdef rule_t r = rule_t(outcome, 0, 0, above.pos, above.neg, below.pos, below.neg, 0)
    if p.goal.is_order_statistic:
        r.threshold = p.least_key
        r.neighbor = p.last_key
        r.loss = rows_not_passed(&p.goal, below, above)
    elif outcome != UNDEFINED:
        r.loss = loss_at(p.goal.loss, r.tp, r.fp, r.fn, r.tn)
    return r


cdef inline int64_t key_below(
    const progress_t *p, const edges_t *e, const int64_t *keys, int edge
) noexcept nogil:
    while edge > 0 and e.rank[edge - 1] == e.rank[edge]:
        edge -= 1
    return keys[edge - 1] if edge else p.last_key


cdef inline void lead(
    progress_t *p, const edges_t *e, const int64_t *keys, int side, int b, double loss
) noexcept nogil:
    cdef cells_t c = cells_of(e, side, 0)
    cdef int64_t ends[2]
    ends[0] = keys[b]
    ends[1] = key_below(p, e, keys, b)
    p.leaders[side] = rule_t(
        side, ends[side], ends[1 - side], c.tp[b], c.fp[b], c.fn[b], c.tn[b], loss
    )


cdef inline void take_values(
    progress_t *p, const edges_t *e, double **losses, const int64_t *keys, int count, int64_t rank
) noexcept nogil:
    """Consider the cut below each of some scored buckets that hold at most one value each.

    Calls come in the order of the values. `rank` rows lie below the first bucket, which has rows.
    Of tied rules, the one that flags fewest rows wins: the last x >= t, or the first x <= t.
    """
    # Neither value beside a cut that may win is ever pruned.
    cdef int first = rank != p.last_rank, b
    if p.goal.sides[<int>AT_LEAST]:
        for b in range(count - 1, first - 1, -1):
            if losses[<int>AT_LEAST][b] <= p.bound and e.rank[b] < e.rank[b + 1]:
                lead(p, e, keys, AT_LEAST, b, losses[<int>AT_LEAST][b])
                break
    if p.goal.sides[<int>AT_MOST] and p.leaders[<int>AT_MOST].outcome == UNSETTLED:
        for b in range(first, count):
            if losses[<int>AT_MOST][b] <= p.bound and e.rank[b] < e.rank[b + 1]:
                lead(p, e, keys, AT_MOST, b, losses[<int>AT_MOST][b])
                break
    if rank == 0:
        p.least_key = keys[0]
    p.last_key = key_below(p, e, keys, count)
    p.last_rank = rank + e.rank[count]


cdef inline rule_t winner(const progress_t *p) noexcept nogil:
    """The constant rules rank as x >= t, and that side wins a tie with the other."""
    cdef rule_t rules[4]
    cdef int i
    rules[0] = constant_rule(p, NEVER)
    rules[1] = p.leaders[<int>AT_LEAST]
    rules[2] = constant_rule(p, ALWAYS)
    rules[3] = p.leaders[<int>AT_MOST]
    for i in range(4):
        if rules[i].outcome != UNSETTLED and rules[i].loss <= p.bound:
            return rules[i]
    return constant_rule(p, UNSETTLED)
