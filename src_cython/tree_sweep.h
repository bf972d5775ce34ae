/* The exact best children at every cut of one root column that the limits left open.
 *
 * A stump flags a prefix or a suffix of the rows in a column's order, so the best one gains the
 * greatest such sum. Rows cross the root's cut one by one, and a prefix tree follows that sum. */
#ifndef ERM_TREE_SWEEP_H
#define ERM_TREE_SWEEP_H

#include "prefix_tree.h"
#include "tree_bounds.h"

/* Which children split. */
enum { LEFT_SPLITS, RIGHT_SPLITS, BOTH_SPLIT, N_SHAPES };

/* Rows in the order of a column's buckets. Bucket b runs from starts[b] to starts[b + 1]. */
typedef struct {
    uint32_t *rows;
    uint32_t starts[MAX_CODES + 1];
} bucketed_t;

typedef struct {
    const tree_rows_t *rows;
    const coded_column_t *root;
    allowance_t allowance;
    uint8_t open[MAX_CODES]; /* whether each bucket of the root may hold the best cut */
    bucketed_t by_root, by_child;
    /* A cut is a place in `by_root`. Those of bucket a start at first_cuts[a]. */
    uint32_t *cuts, first_cuts[MAX_CODES + 1];
    int64_t *best_gains[2]; /* on each side of each cut */
    uint32_t *slot_of;      /* of each row, in the prefix tree */
    keyed_row_t *sorted;    /* room for twice the largest bucket that is sorted */
    prefix_tree_t tree;
} sweep_t;

/* How many rows there are to sort in some buckets, and the most in any one. */
typedef struct {
    size_t rows, largest;
} sort_size_t;

static sort_size_t sort_size(const coded_column_t *column, const uint8_t *wanted) {
    sort_size_t size = {0, 0};
    for (int b = 0; b < column->buckets; b++) {
        const size_t rows = wanted[b] && column->mixed[b] ? column->sizes[b] : 0;
        size.rows += rows;
        size.largest = rows > size.largest ? rows : size.largest;
    }
    return size;
}

/* Lists the rows of the `wanted` buckets that need sorting, or of every bucket if that is NULL.
 * The other rows all go to one spare entry at the end. */
static void fill_buckets(const coded_column_t *column, uint32_t n, const uint8_t *wanted,
                         bucketed_t *out) {
    uint32_t cursors[MAX_CODES], steps[MAX_CODES] = {0}, *rows = out->rows;
    out->starts[0] = 0;
    for (int b = 0; b < column->buckets; b++) {
        steps[b] = !wanted || (wanted[b] && column->mixed[b]);
        out->starts[b + 1] = out->starts[b] + steps[b] * column->sizes[b];
    }
    for (int b = 0; b <= column->buckets; b++) cursors[b] = out->starts[steps[b] ? b : column->buckets];
    const uint8_t *codes = column->codes;
    for (uint32_t i = 0; i < n; i++) {
        const int b = codes[i] >> 1;
        rows[cursors[b]] = i;
        cursors[b] += steps[b];
    }
}

/* Leaves the rows of bucket b in `sorted`, by key, and returns how many there are. */
static uint32_t sort_bucket(const coded_column_t *column, const bucketed_t *bucketed, int b,
                            keyed_row_t *sorted) {
    const uint32_t count = bucketed->starts[b + 1] - bucketed->starts[b];
    sort_rows(&column->x, bucketed->rows + bucketed->starts[b], count, sorted);
    return count;
}

/* Opens the buckets of the root where a tree may lose `ceiling` or less, in coarse units. */
static void open_buckets(sweep_t *s, const edge_limits_t *limits, int64_t ceiling) {
    memset(&s->allowance, -1, sizeof s->allowance);
    for (int a = 0; a < s->root->buckets; a++) {
        s->open[a] = bucket_limit(s->root, limits, a) <= ceiling;
        if (!s->open[a]) continue;
        const int above = edge_above(s->root, a);
        const int32_t right = (int32_t)(ceiling - limits->lower[LEFT][a]);
        s->allowance.at[LEFT][a] = (int32_t)(ceiling - limits->lower[RIGHT][above]);
        if (right > s->allowance.at[RIGHT][above]) s->allowance.at[RIGHT][above] = right;
    }
}

/* Sorts the open buckets of the root, and puts a cut before each value but the least of all. */
static void list_cuts(sweep_t *s) {
    uint32_t count = 0;
    fill_buckets(s->root, s->rows->n, NULL, &s->by_root);
    for (int a = 0; a < s->root->buckets; a++) {
        const uint32_t start = s->by_root.starts[a];
        s->first_cuts[a] = count;
        if (!s->open[a] || start == s->by_root.starts[a + 1]) continue;
        if (start) s->cuts[count++] = start;
        if (!s->root->mixed[a]) continue;
        const uint32_t size = sort_bucket(s->root, &s->by_root, a, s->sorted);
        for (uint32_t i = 0; i < size; i++) {
            s->by_root.rows[start + i] = s->sorted[i].row;
            if (i && s->sorted[i].key != s->sorted[i - 1].key) s->cuts[count++] = start + i;
        }
    }
    s->first_cuts[s->root->buckets] = count;
    for (int side = LEFT; side <= RIGHT; side++) memset(s->best_gains[side], 0, count * sizeof(int64_t));
}

/* Gives each row its slot in the child's order, and returns how many slots there are. Rows share
 * a slot where no cut between them is needed: in a run of pruned buckets, or of one class. */
static uint32_t assign_slots(sweep_t *s, const coded_column_t *child, const uint8_t *survivors) {
    enum { BOTH_CLASSES = 3 };
    const uint8_t *codes = child->codes;
    uint32_t slot = 0, slots[MAX_CODES] = {0};
    fill_buckets(child, s->rows->n, survivors, &s->by_child);
    for (int b = 0; b < child->buckets; b++) {
        slots[b] = slot += survivors[b];
        const int sorts = survivors[b] && child->mixed[b];
        const uint32_t size = sorts ? sort_bucket(child, &s->by_child, b, s->sorted) : 0;
        for (uint32_t i = 0, end, before = 0; i < size; i = end) {
            uint32_t classes = 0;
            for (end = i; end < size && s->sorted[end].key == s->sorted[i].key; end++)
                classes |= 1u << (codes[s->sorted[end].row] & 1);
            slot += (before | classes) == BOTH_CLASSES && before;
            before = classes;
            for (; i < end; i++) s->slot_of[s->sorted[i].row] = slot;
        }
        slot += sorts;
        if (sorts) slots[b] = UINT32_MAX; /* its rows have their own */
    }
    for (uint32_t i = 0; i < s->rows->n; i++) {
        const uint32_t shared = slots[codes[i] >> 1];
        s->slot_of[i] = shared == UINT32_MAX ? s->slot_of[i] : shared;
    }
    return slot + 1;
}

/* Adds the rows from place `start` up to `stop` in the root's order. */
INLINE void add_rows(const sweep_t *s, const prefix_tree_t *tree, uint32_t start, uint32_t stop) {
    const uint32_t *rows = s->by_root.rows, *slot_of = s->slot_of;
    const int64_t *gains = s->rows->gains;
    if ((uint64_t)(stop - start) * bit_length(tree->width) <= 2 * tree->width) {
        for (uint32_t i = start; i < stop; i++) add_to_slot(tree, slot_of[rows[i]], gains[rows[i]]);
        return;
    }
    for (uint32_t i = start; i < stop; i++) tree->slots[slot_of[rows[i]]] += gains[rows[i]];
    rebuild_prefixes(tree);
}

/* Raises the best gains on one side, at the cuts whose edge survives. Returns whether any did. */
static int sweep_side(sweep_t *s, int side, const int32_t *edges) {
    const prefix_tree_t tree = s->tree;
    const int buckets = s->root->buckets;
    uint32_t reached = side == LEFT ? 0 : s->by_root.starts[buckets];
    int64_t *best = s->best_gains[side];
    int started = 0;
    for (int step = 0; step < buckets; step++) {
        const int a = side == LEFT ? step : buckets - 1 - step;
        const uint32_t first = s->first_cuts[a], count = s->first_cuts[a + 1] - first;
        if (!count || !edges[side == LEFT ? a : edge_above(s->root, a)]) continue;
        if (!started++) {
            memset(tree.slots, 0, tree.width * NODE_SLOTS * sizeof *tree.slots);
            memset(tree.nodes, 0, 2 * tree.width * sizeof *tree.nodes);
        }
        for (uint32_t i = 0; i < count; i++) {
            const uint32_t c = side == LEFT ? first + i : first + count - 1 - i, cut = s->cuts[c];
            add_rows(s, &tree, side == LEFT ? reached : cut, side == LEFT ? cut : reached);
            reached = cut;
            const int64_t gain = best_end(&tree);
            best[c] = gain > best[c] ? gain : best[c];
        }
    }
    return started > 0;
}

typedef struct {
    int64_t loss;        /* the least of this shape */
    uint32_t place, row; /* of the first cut that ties with it, and of a row just above that */
} best_root_t;

/* For each shape. Its `place` is 0 if no such tree loses `ceiling` or less. */
static void choose_cuts(const sweep_t *s, int64_t ceiling, double tolerance, best_root_t *best) {
    const uint32_t *rows = s->by_root.rows, count = s->first_cuts[s->root->buckets];
    const int64_t *gains = s->rows->gains;
    int64_t total = 0, limits[N_SHAPES];
    for (uint32_t i = 0; i < s->rows->n; i++) total += gains[i];
    for (int shape = 0; shape < N_SHAPES; shape++) best[shape].loss = ceiling, best[shape].place = 0;
    /* The first pass finds the least losses, and the second the cuts. */
    for (int pass = 0; pass < 2; pass++) {
        int64_t below = 0;
        for (uint32_t c = 0, place = 0; c < count; c++) {
            for (; place < s->cuts[c]; place++) below += gains[rows[place]];
            const int64_t left_leaf = below > 0 ? below : 0;
            const int64_t right_leaf = total > below ? total - below : 0;
            const int64_t left = s->best_gains[LEFT][c], right = s->best_gains[RIGHT][c];
            const int64_t saved[N_SHAPES] = {left + right_leaf, left_leaf + right, left + right};
            for (int shape = 0; shape < N_SHAPES; shape++) {
                const int64_t loss = s->rows->positive_total - saved[shape];
                if (loss < best[shape].loss) best[shape].loss = loss;
                if (pass && !best[shape].place && loss <= limits[shape])
                    best[shape].place = place, best[shape].row = rows[place];
            }
        }
        for (int shape = 0; shape < N_SHAPES; shape++) {
            const int64_t tied = best[shape].loss + (int64_t)((double)best[shape].loss * tolerance);
            limits[shape] = tied < ceiling ? tied : ceiling;
        }
    }
}

#endif
