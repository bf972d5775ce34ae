/* The exact best cut on one column of rows in memory, for any dtype, direction and loss.
 *
 * A level counts both classes in buckets, which gives the loss at every edge. No cut inside a
 * bucket beats the loss that it would have if the bucket were classified perfectly, so most are
 * pruned. The rows of the others are copied out, and each run of them gets a level of its own,
 * until every bucket is a single value. Those last levels come in the order of the values. The
 * two buckets beside a best cut are never pruned, so that is where rules are taken. */
#ifndef ERM_SEARCH_H
#define ERM_SEARCH_H

#include "common/labels.h"
#include "common/losses.h"
#include "search/workspace.h"

/* Below this depth buckets go by key, which is sure to narrow them quickly. */
#define VALUE_DEPTH 3
/* Placing a row alone costs about this many looks at a slot, and starting a pass this many. */
#define ROW_PASSES 16
#define PASS_ROWS 100

/* The first two are also the sides of a cut that a rule can flag. UNDEFINED: the loss lacks a
 * class. BEATEN: no rule comes near the ceiling. UNSETTLED: the search is not finished. */
enum Outcome { AT_LEAST, AT_MOST, ALWAYS, NEVER, UNDEFINED, BEATEN, UNSETTLED };

typedef struct {
    loss_t loss;
    int sides[2];     /* whether AT_LEAST and AT_MOST are allowed */
    double tolerance; /* losses this close to the least, in proportion, are tied */
} goal_t;

typedef struct {
    column_t x;
    const uint8_t *codes;
    const double *weights; /* NULL without weights */
    int mass_bits;         /* no total of the weights reaches 2 to this power */
} rows_t;

typedef struct {
    int64_t outcome, threshold, neighbor; /* the last two are keys */
    double tp, fp, fn, tn, loss;
} rule_t;

typedef struct {
    rule_t rule;
    double least;
    int64_t rows, incomplete, weightless, fractional, positive_rows;
    int64_t other_is_better; /* the rule is constant, and the side not searched has a better one */
} found_t;

typedef struct {
    workspace_t work;
    goal_t goal;
    rows_t sample;
    int leaf_rows;         /* a segment of no more rows is ranked */
    masses_t below, above; /* of any rows on either side of the sample that were pruned before */
    found_t found;
    masses_t totals;
    loss_t loss;       /* the goal's, fitted to those totals */
    int n_buckets;     /* of the current level */
    size_t survivors;  /* of the current level */
    size_t waiting;    /* segments on the stack */
    double bound;      /* the greatest loss that ties with the least so far */
    rule_t leaders[2]; /* each side's most preferred rule within the bound */
    int lost_leader;   /* a leader fell out of the bound, and a rule that it displaced may not */
    int overflowed;    /* the stack had no room, which is a fault in lay_out_survivors */
    int has_previous;
    int64_t previous; /* the key just below the next segment */
} search_t;

INLINE void note_loss(search_t *s, double loss) {
    if (!(loss < s->found.least)) return;
    s->bound = loss + loss * s->goal.tolerance;
    for (int side = 0; side < 2; side++)
        if (s->leaders[side].outcome != UNSETTLED && s->leaders[side].loss > s->bound) {
            s->lost_leader |= s->found.least <= s->bound;
            s->leaders[side].outcome = UNSETTLED;
        }
    s->found.least = loss;
}

/* Counting. */

INLINE void clear_slots(search_t *s, int n_buckets) {
    assert(n_buckets <= buckets_for(s->sample.x.length));
    s->n_buckets = n_buckets;
    memset(s->work.rows, 0, 2 * (n_buckets + 1) * sizeof(uint32_t));
    if (s->sample.weights) memset(s->work.sums, 0, 2 * (n_buckets + 1) * sizeof(sum_t));
}

INLINE void add_slots(workspace_t *w, const rows_t *rows, ptrdiff_t start, int count) {
    const uint16_t *slots = w->slots + start;
    tally_slots(w->rows, slots, count, rows->x.data + start * rows->x.stride, rows->x.size);
    if (rows->weights)
        for (int i = 0; i < count; i++) sum_add(w->sums + slots[i], rows->weights[start + i]);
}

/* Moves the rows that are not to be used into the extra bucket, and counts them. */
static void leave_out(search_t *s, const char *raw, ptrdiff_t start, int count) {
    const rows_t *rows = &s->sample;
    int64_t keys[BLOCK];
    decode_keys(&rows->x, raw, count, keys);
    for (int i = 0; i < count; i++) {
        const int code = code_with_x(rows->codes[start + i], &rows->x, keys[i]);
        s->found.incomplete += code == INCOMPLETE;
        s->found.weightless += code == WEIGHTLESS;
        if (code > POSITIVE)
            s->work.slots[start + i] = (uint16_t)(2 * s->n_buckets);
        else if (rows->weights)
            s->found.fractional |= any_fraction_loop(rows->weights + start + i, 1);
    }
}

INLINE void count_rows(search_t *s, const rows_t *rows, const slot_map_t *map) {
    int64_t scratch[BLOCK];
    clear_slots(s, map->n_buckets);
    for (ptrdiff_t start = 0; start < rows->x.length; start += BLOCK) {
        const int count = block_at(start, rows->x.length);
        const char *raw = fetch(&rows->x, start, count, NULL, (char *)scratch);
        const double *weights = rows->weights ? rows->weights + start : NULL;
        uint16_t *slots = s->work.slots + start;
        const int missing = find_slots(map, &rows->x, raw, rows->codes + start, count, slots);
        if (rows == &s->sample) {
            uint8_t codes = 0;
            for (int i = 0; i < count; i++) codes |= rows->codes[start + i];
            if (missing || codes > POSITIVE)
                leave_out(s, raw, start, count);
            else if (weights && !s->found.fractional)
                s->found.fractional = any_fraction_loop(weights, count);
        }
        add_slots(&s->work, rows, start, count);
    }
}

INLINE uint32_t both_classes(uint64_t packed) {
    return (uint32_t)packed + (uint32_t)(packed >> 32);
}

/* The mass of each class on either side of every edge. */
INLINE void total_edges(search_t *s, masses_t below, masses_t above) {
    const workspace_t w = s->work;
    const int m = s->n_buckets;
    uint64_t packed = 0; /* negatives in the low half, positives in the high */
    for (int b = 0; b < m; b++) {
        w.rows_below[b] = packed;
        packed += w.rows[2 * b] | (uint64_t)w.rows[2 * b + 1] << 32;
    }
    w.rows_below[m] = packed;
    if (!s->sample.weights) {
        const double neg = (int32_t)packed + above.neg, pos = (int32_t)(packed >> 32) + above.pos;
        INDEPENDENT
        for (int b = 0; b <= m; b++) {
            const double neg_below = (int32_t)w.rows_below[b];
            const double pos_below = (int32_t)(w.rows_below[b] >> 32);
            w.neg_below[b] = below.neg + neg_below, w.neg_above[b] = neg - neg_below;
            w.pos_below[b] = below.pos + pos_below, w.pos_above[b] = pos - pos_below;
        }
        return;
    }
    /* Both sides are added up: a subtraction would lose small weights. */
    sum_t up[2] = {{below.neg, 0}, {below.pos, 0}}, down[2] = {{above.neg, 0}, {above.pos, 0}};
    for (int b = 0; b <= m; b++) {
        w.neg_below[b] = sum_value(up), w.neg_above[m - b] = sum_value(down);
        w.pos_below[b] = sum_value(up + 1), w.pos_above[m - b] = sum_value(down + 1);
        for (int c = 0; c < 2 && b < m; c++) {
            sum_add(up + c, sum_value(w.sums + 2 * b + c));
            sum_add(down + c, sum_value(w.sums + 2 * (m - 1 - b) + c));
        }
    }
}

/* Scoring. */

/* The counts of the rules on one side, by edge. With `ideal`, by bucket, classified perfectly. */
INLINE cells_t cells_of(const workspace_t *w, int side, int ideal) {
    const cells_t at_least = {w->pos_above, w->neg_above + ideal, w->pos_below,
                              w->neg_below + ideal};
    const cells_t at_most = {w->pos_below + ideal, w->neg_below, w->pos_above + ideal,
                             w->neg_above};
    return side == AT_LEAST ? at_least : at_most;
}

/* Returns the least loss at an edge. */
INLINE double score_edges(search_t *s) {
    double least = INFINITY;
    for (int side = 0; side < 2; side++)
        if (s->goal.sides[side]) {
            score_all(s->loss, cells_of(&s->work, side, 0), s->n_buckets + 1, s->work.losses[side]);
            least = least_of(s->work.losses[side], s->n_buckets + 1, least);
        }
    note_loss(s, least);
    return least;
}

/* Sets lower_bounds[0], for the better side of each bucket. */
INLINE void bound_buckets(search_t *s) {
    double *first = s->work.lower_bounds[0], *second = s->work.lower_bounds[1];
    const int side = s->goal.sides[AT_LEAST] ? AT_LEAST : AT_MOST, m = s->n_buckets;
    score_all(s->loss, cells_of(&s->work, side, 1), m, first);
    if (side == AT_LEAST && s->goal.sides[AT_MOST]) {
        score_all(s->loss, cells_of(&s->work, AT_MOST, 1), m, second);
        for (int b = 0; b < m; b++) first[b] = second[b] < first[b] ? second[b] : first[b];
    }
    uint32_t survivors = 0;
    for (int b = 0; b < m; b++)
        survivors +=
            (s->work.rows[2 * b] + s->work.rows[2 * b + 1]) & -(uint32_t)(first[b] <= s->bound);
    s->survivors = survivors;
}

/* Considers the cut below each bucket of a level whose buckets are single values. */
INLINE void take_rules(search_t *s) {
    const workspace_t *w = &s->work;
    for (int b = 0; b < s->n_buckets; b++) {
        if (!(w->rows[2 * b] | w->rows[2 * b + 1])) continue;
        const int64_t key = w->bucket_keys[b];
        for (int side = 0; side < 2; side++) {
            if (!s->goal.sides[side] || !(w->losses[side][b] <= s->bound) || !s->has_previous)
                continue;
            /* The rule that flags fewest rows is the last for x >= t, and the first for x <= t. */
            if (side == AT_MOST && s->leaders[side].outcome != UNSETTLED) continue;
            const cells_t c = cells_of(w, side, 0);
            const int64_t threshold = side == AT_LEAST ? key : s->previous;
            const int64_t neighbor = side == AT_LEAST ? s->previous : key;
            const double loss = w->losses[side][b];
            const rule_t rule = {side,    threshold, neighbor, c.tp[b],
                                 c.fp[b], c.fn[b],   c.tn[b],  loss};
            s->leaders[side] = rule;
        }
        s->previous = key, s->has_previous = 1;
    }
}

/* Copying. */

/* Groups the surviving buckets into segments, and stacks those so that the lowest is on top.
 * Returns their number. */
INLINE int push_segments(search_t *s, const segment_t *parent) {
    const workspace_t *w = &s->work;
    const double *lower_bounds = w->lower_bounds[0];
    const uint32_t rows = both_classes(w->rows_below[s->n_buckets]), few = (uint32_t)s->leaf_rows;
    /* A run stays whole if pruning has halved the rows. A heavy bucket may be a tie, and a bucket
     * of a level that pruned little has to shrink in its range: these go alone. */
    const uint32_t most_joined = 2 * s->survivors <= rows ? rows : few;
    const uint32_t heavy = rows / 8 > few ? rows / 8 : few;
    uint32_t end = parent->start + (uint32_t)s->survivors;
    segment_t *const base = w->stack + s->waiting, *open = NULL;
    int count = 0, gap = 0, joinable = 0;
    for (int b = s->n_buckets - 1; b >= 0; b--) {
        const uint32_t size = w->rows[2 * b] + w->rows[2 * b + 1];
        if (!((lower_bounds[b] <= s->bound) & (size > 0))) {
            gap |= size > 0;
            continue;
        }
        if (gap || !joinable || size > heavy || open->count + size > most_joined) {
            if (open) open->follows_gap = gap;
            open = base + count++;
            open->count = 0, open->depth = parent->depth + 1, open->lower_bound = INFINITY;
            open->above.neg = w->neg_above[b + 1], open->above.pos = w->pos_above[b + 1];
            open->last_slot = (uint16_t)(2 * b + 1);
            if (gap && count == 1 && s->waiting) base[-1].follows_gap = 1;
        }
        open->start = w->cursors[count] = end -= size;
        open->count += size, open->first_slot = (uint16_t)(2 * b);
        open->below.neg = w->neg_below[b], open->below.pos = w->pos_below[b];
        if (lower_bounds[b] < open->lower_bound) open->lower_bound = lower_bounds[b];
        gap = 0, joinable = size <= heavy;
    }
    if (open) open->follows_gap = gap;
    s->waiting += count;
    return count;
}

/* Copies the rows of a few segments, with a pass over the slots for each. */
INLINE void copy_by_segment(search_t *s, const rows_t *rows, row_buffer_t to, int count) {
    const segment_t *segments = s->work.stack + s->waiting - count;
    uint16_t picks[BLOCK + 8];
    for (ptrdiff_t start = 0; start < rows->x.length; start += BLOCK)
        for (int k = 0; k < count; k++) {
            const uint16_t *slots = s->work.slots + start;
            const int picked = pick_slots(slots, block_at(start, rows->x.length),
                                          segments[k].first_slot, segments[k].last_slot, picks);
            const size_t place = s->work.cursors[k + 1];
            s->work.cursors[k + 1] += picked;
            fetch(&rows->x, start, picked, picks, to.x + place * rows->x.size);
            for (int j = 0; j < picked; j++) to.codes[place + j] = slots[picks[j]] & 1;
            if (rows->weights)
                for (int j = 0; j < picked; j++)
                    to.weights[place + j] = rows->weights[start + picks[j]];
        }
}

#define MOVE_ROWS(size) \
    for (int j = 0; j < picked; j++) memcpy(to.x + (size_t)places[j] * size, raw + j * size, size)

/* Copies the rows of many segments, in one pass. */
INLINE void copy_by_row(search_t *s, const rows_t *rows, row_buffer_t to, int count) {
    const workspace_t w = s->work;
    const segment_t *segments = w.stack + s->waiting - count;
    const int first = segments[count - 1].first_slot, last = segments[0].last_slot;
    memset(w.segment_of + first / 2, 0, (last / 2 - first / 2 + 1) * sizeof *w.segment_of);
    for (int k = 0; k < count; k++)
        for (int b = segments[k].first_slot / 2; b <= segments[k].last_slot / 2; b++)
            w.segment_of[b] = (uint16_t)(k + 1);
    int64_t scratch[BLOCK];
    uint32_t places[BLOCK];
    uint16_t picks[BLOCK + 8];
    for (ptrdiff_t start = 0; start < rows->x.length; start += BLOCK) {
        const uint16_t *slots = w.slots + start;
        const int inside = pick_slots(slots, block_at(start, rows->x.length), first, last, picks);
        int picked = 0;
        /* Each loop does one thing: a load may not pass an earlier store on many cloud hosts. */
        for (int j = 0; j < inside; j++) places[j] = w.segment_of[slots[picks[j]] >> 1];
        for (int j = 0; j < inside; j++) {
            const uint32_t segment = places[j];
            picks[picked] = picks[j], places[picked] = segment;
            picked += segment != 0;
        }
        for (int j = 0; j < picked; j++) places[j] = w.cursors[places[j]]++;
        for (int j = 0; j < picked; j++) to.codes[places[j]] = slots[picks[j]] & 1;
        if (rows->weights)
            for (int j = 0; j < picked; j++)
                to.weights[places[j]] = rows->weights[start + picks[j]];
        const char *raw = fetch(&rows->x, start, picked, picks, (char *)scratch);
        switch (rows->x.size) {
            case 1: MOVE_ROWS(1); break;
            case 2: MOVE_ROWS(2); break;
            case 4: MOVE_ROWS(4); break;
            default: MOVE_ROWS(8);
        }
    }
}

/* Pushes the level's segments, and copies their rows. */
INLINE void descend(search_t *s, const rows_t *rows, const segment_t *parent) {
    if (!s->survivors) {
        s->has_previous = 0;
        return;
    }
    const size_t most = s->survivors < (size_t)s->n_buckets ? s->survivors : (size_t)s->n_buckets;
    if (s->waiting + most > s->work.stack_size) {
        s->overflowed = 1;
        s->waiting = 0;
        return;
    }
    assert(s->survivors <= (size_t)rows->x.length);
    const int count = push_segments(s, parent);
    assert(0 < count && (size_t)count <= most);
    const row_buffer_t to = s->work.buffers[(parent->depth + 1) & 1];
    if ((uint64_t)(count - 1) * (rows->x.length + PASS_ROWS) <= (uint64_t)ROW_PASSES * s->survivors)
        copy_by_segment(s, rows, to, count);
    else
        copy_by_row(s, rows, to, count);
#ifndef NDEBUG
    const segment_t *pushed = s->work.stack + s->waiting - count;
    for (int k = 0; k < count; k++)
        assert(s->work.cursors[k + 1] == pushed[k].start + pushed[k].count);
#endif
}

/* The levels. */

INLINE void search_segment(search_t *s, const segment_t *segment) {
    const row_buffer_t *from = s->work.buffers + (segment->depth & 1);
    const int count = (int)segment->count;
    rows_t rows = s->sample;
    rows.x.data = from->x + (size_t)segment->start * rows.x.size;
    rows.x.length = count, rows.x.stride = rows.x.size, rows.x.swapped = 0;
    rows.codes = from->codes + segment->start;
    if (rows.weights) rows.weights = from->weights + segment->start;
    int64_t keys[BLOCK];
    int single_values = 1;
    if (count <= s->leaf_rows) {
        memset(keys, 0, MAX_LEAF_ROWS * sizeof *keys);
        decode_keys_loop(&rows.x, rows.x.data, count, keys);
        rank_slots(keys, rows.codes, count, s->work.slots, s->work.bucket_keys);
        clear_slots(s, count);
        add_slots(&s->work, &rows, 0, count);
    } else {
        const key_range_t any = {INT64_MIN, INT64_MAX};
        key_range_t range = {INT64_MAX, INT64_MIN};
        /* Backwards, so that the keys left over for shape_map are a full block. */
        for (ptrdiff_t start = (count - 1) / BLOCK * BLOCK; start >= 0; start -= BLOCK) {
            decode_keys_loop(&rows.x, rows.x.data + start * rows.x.size, block_at(start, count),
                             keys);
            widen(&range, keys, block_at(start, count), any);
        }
        const slot_map_t map = shape_map(&rows.x, range, keys, block_at(0, count),
                                         buckets_for(count), 0, segment->depth < VALUE_DEPTH);
        count_rows(s, &rows, &map);
        single_values = !map.by_value && !map.shift;
        if (single_values)
            for (int b = 0; b < map.n_buckets; b++) s->work.bucket_keys[b] = map.low + b;
    }
    total_edges(s, segment->below, segment->above);
    const double least = score_edges(s);
    if (!single_values) {
        bound_buckets(s);
        descend(s, &rows, segment);
    } else if (least <= s->bound)
        take_rules(s);
    else
        s->has_previous = 0;
}

INLINE rule_t constant_rule(const search_t *s, int outcome) {
    const double neg = s->totals.neg, pos = s->totals.pos;
    rule_t rule = {outcome, 0, 0, 0, 0, 0, 0, 0};
    if (outcome == ALWAYS)
        rule.tp = pos, rule.fp = neg;
    else
        rule.fn = pos, rule.tn = neg;
    if (outcome != UNDEFINED) rule.loss = loss_at(s->loss, rule.tp, rule.fp, rule.fn, rule.tn);
    return rule;
}

/* The first level of a search for `goal` on `sample`. It is skipped, as BEATEN, unless a rule can
 * tie with `ceiling`. `least` is the least loss, if an earlier search found it. Returns whether
 * finish_search must follow, once there is room for the `survivors`. */
INLINE int start_search_loop(search_t *s, double least, double ceiling) {
    const found_t nothing = {
        {UNSETTLED, 0, 0, 0, 0, 0, 0, 0}, INFINITY, s->sample.x.length, 0, 0, 0, 0, 0};
    s->found = nothing, s->leaders[0] = s->leaders[1] = nothing.rule;
    s->bound = INFINITY, s->waiting = 0, s->lost_leader = s->has_previous = 0;
    const slot_map_t map = shape_first_map(&s->sample.x, buckets_for(s->sample.x.length));
    count_rows(s, &s->sample, &map);
    total_edges(s, s->below, s->above);
    s->totals.neg = s->below.neg + s->work.neg_above[0];
    s->totals.pos = s->below.pos + s->work.pos_above[0];
    s->found.positive_rows = (int64_t)(s->work.rows_below[s->n_buckets] >> 32);
    s->loss = s->goal.loss;
    if (!fit_loss(&s->loss, s->totals.neg, s->totals.pos, s->sample.mass_bits)) {
        s->found.rule = constant_rule(s, UNDEFINED);
        return 0;
    }
    note_loss(s, least);
    score_edges(s);
    bound_buckets(s);
    const double hope = least_of(s->work.lower_bounds[0], s->n_buckets, s->found.least);
    if (hope <= ceiling * (1 + s->goal.tolerance)) return 1;
    s->found.rule = constant_rule(s, NEVER), s->found.rule.outcome = BEATEN;
    return 0;
}
DEFINE_DISPATCH(start_search, (search_t * s, double least, double ceiling), (s, least, ceiling))

/* Returns 0 in the rare case that the search must be run again, knowing the least loss. */
INLINE int finish_search_loop(search_t *s) {
    const segment_t whole = {0};
    descend(s, &s->sample, &whole);
    while (s->waiting) {
        const segment_t segment = s->work.stack[--s->waiting];
        const int pruned = !(segment.lower_bound <= s->bound);
        if (pruned || segment.follows_gap) s->has_previous = 0;
        if (!pruned) search_segment(s, &segment);
    }
    const rule_t preferred[4] = {constant_rule(s, NEVER), s->leaders[AT_LEAST],
                                 constant_rule(s, ALWAYS), s->leaders[AT_MOST]};
    for (int i = 3; i >= 0; i--)
        if (preferred[i].outcome != UNSETTLED && preferred[i].loss <= s->bound)
            s->found.rule = preferred[i];
    return !s->lost_leader;
}
DEFINE_DISPATCH(finish_search, (search_t * s), (s))

#endif
