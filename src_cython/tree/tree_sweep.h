/* The exact best children at every cut of one root column that the bounds left open.
 *
 * A stump flags a prefix or a suffix of the rows in a column's order, so the best one gains the
 * greatest such sum. Rows cross the root's cut one by one, and a prefix tree follows that sum. */
#ifndef ERM_TREE_SWEEP_H
#define ERM_TREE_SWEEP_H

#include "tree/prefix_tree.h"
#include "tree/tree_bounds.h"

/* Which children split. */
enum { LEFT_SPLITS, RIGHT_SPLITS, BOTH_SPLIT, N_SHAPES };

typedef struct {
    const tree_rows_t *rows;
    const coded_column_t *root;
    allowance_t allowance;
    uint8_t open[MAX_CODES]; /* whether each bucket of the root may hold the best cut */
    /* The rows by the root's buckets, and by value in the open ones. A place indexes this. */
    uint32_t *order, starts[MAX_CODES + 1];
    /* A cut is the place above it. Those of bucket a start at first_cuts[a]. */
    uint32_t *cuts, first_cuts[MAX_CODES + 1];
    int64_t *best_gains[2]; /* on each side of each cut */
    /* For one child at a time: the places to sort in each of its buckets, and the slot of each
     * place in the prefix tree. */
    uint32_t *picks, pick_starts[MAX_CODES], pick_counts[MAX_CODES], *slots;
    keyed_t *sorted; /* room for twice the most rows that are sorted at once */
    prefix_tree_t tree;
} sweep_t;

/* How many rows there may be to sort in some buckets, and the most in any one. */
typedef struct {
    size_t rows, largest;
} sort_size_t;

INLINE void count_in(sort_size_t *size, size_t rows) {
    size->rows += rows;
    size->largest = rows > size->largest ? rows : size->largest;
}

/* Opens the buckets of the root where a tree may lose `ceiling` or less, in coarse units. */
static sort_size_t open_buckets(sweep_t *s, const edge_bounds_t *bounds, int64_t ceiling) {
    sort_size_t size = {0, 0};
    memset(&s->allowance, -1, sizeof s->allowance);
    for (int a = 0; a < s->root->buckets; a++) {
        s->open[a] = s->root->sizes[a] && bucket_bound(s->root, bounds, a) <= ceiling;
        if (!s->open[a]) continue;
        const int above = edge_above(s->root, a);
        const int32_t right = (int32_t)(ceiling - bounds->lower[LEFT][a]);
        s->allowance.at[LEFT][a] = (int32_t)(ceiling - bounds->lower[RIGHT][above]);
        s->allowance.at[RIGHT][above] = greater(s->allowance.at[RIGHT][above], right);
        count_in(&size, s->root->mixed[a] ? s->root->sizes[a] : 0);
    }
    return size;
}

/* Puts the rows in order, with a cut before each value of an open bucket but the least of all. */
static void list_cuts(sweep_t *s) {
    const coded_column_t *root = s->root;
    uint32_t cursors[MAX_CODES + 1], count = 0, *order = s->order;
    s->starts[0] = 0;
    for (int a = 0; a < root->buckets; a++) s->starts[a + 1] = s->starts[a] + root->sizes[a];
    memcpy(cursors, s->starts, sizeof cursors);
    for (uint32_t i = 0, n = s->rows->n; i < n; i++) order[cursors[root->codes[i] >> 1]++] = i;
    for (int a = 0; a < root->buckets; a++) {
        const uint32_t start = s->starts[a];
        s->first_cuts[a] = count;
        if (s->open[a] && start) s->cuts[count++] = start;
        if (!s->open[a] || !root->mixed[a]) continue;
        sort_picks(&root->x, NULL, order + start, root->sizes[a], s->sorted);
        for (uint32_t i = 0; i < root->sizes[a]; i++) {
            order[start + i] = s->sorted[i].item;
            if (i && s->sorted[i].key != s->sorted[i - 1].key) s->cuts[count++] = start + i;
        }
    }
    s->first_cuts[root->buckets] = count;
    for (int side = LEFT; side <= RIGHT; side++)
        memset(s->best_gains[side], 0, count * sizeof(int64_t));
}

/* The root's bucket that is this many steps from a side's end. */
INLINE int bucket_at(const sweep_t *s, int side, int step) {
    return side == LEFT ? step : s->root->buckets - 1 - step;
}

/* Shares `picks` among the child's buckets, and returns how long it must be. */
static size_t lay_out_picks(sweep_t *s, const coded_column_t *child, const survivors_t *survivors) {
    uint32_t length = 0;
    for (int b = 0; b < child->buckets; b++) {
        s->pick_starts[b] = length;
        /* One spare entry takes the places that are not picked. */
        length += 1 + (survivors->reach[b] && child->mixed[b] ? child->sizes[b] : 0);
    }
    return length;
}

/* Picks the places whose exact order in the child's column matters, and sets the slot of every
 * place on the side to its bucket for now. Returns the most that were picked in one bucket.
 *
 * A row that joins the side only when its bucket is pruned can lie anywhere in that bucket: the
 * bucket's bound holds for any order of its rows. */
static size_t pick_places(sweep_t *s, const coded_column_t *child, int side,
                          const survivors_t *survivors) {
    const uint8_t *codes = child->codes;
    const uint32_t *order = s->order;
    uint32_t cursors[MAX_CODES], *picks = s->picks, *slots = s->slots;
    int32_t reach[MAX_CODES];
    for (int b = 0; b < child->buckets; b++)
        cursors[b] = s->pick_starts[b], reach[b] = child->mixed[b] ? survivors->reach[b] : 0;
    for (int step = 0; step < survivors->farthest; step++) {
        const int a = bucket_at(s, side, step);
        for (uint32_t place = s->starts[a], stop = s->starts[a + 1]; place < stop; place++) {
            const uint32_t b = codes[order[place]] >> 1, cursor = cursors[b];
            slots[place] = b;
            picks[cursor] = place;
            cursors[b] = cursor + (step < reach[b]);
        }
    }
    sort_size_t size = {0, 0};
    for (int b = 0; b < child->buckets; b++)
        count_in(&size, s->pick_counts[b] = cursors[b] - s->pick_starts[b]);
    return size.largest;
}

/* Numbers the slots in the child's order, and returns how many there are. Rows share a slot where
 * no cut between them is needed: in a run of pruned buckets, or of one class. */
static uint32_t assign_slots(sweep_t *s, const coded_column_t *child, int side,
                             const survivors_t *survivors) {
    enum { BOTH_CLASSES = 3 };
    const keyed_t *sorted = s->sorted;
    uint32_t slot = 0, bucket_slots[MAX_CODES], *slots = s->slots;
    for (int b = 0; b < child->buckets; b++) {
        const uint32_t count = s->pick_counts[b];
        bucket_slots[b] = slot += survivors->reach[b] > 0;
        sort_picks(&child->x, s->order, s->picks + s->pick_starts[b], count, s->sorted);
        for (uint32_t i = 0, end, before = 0; i < count; i = end) {
            uint32_t classes = 0;
            for (end = i; end < count && sorted[end].key == sorted[i].key; end++)
                classes |= 1u << (child->codes[s->order[sorted[end].item]] & 1);
            slot += ((before | classes) == BOTH_CLASSES) & (before != 0);
            before = classes;
            for (; i < end; i++) slots[sorted[i].item] = MAX_CODES + slot;
        }
    }
    const int buckets = s->root->buckets, low = side == LEFT ? 0 : buckets - survivors->farthest;
    for (uint32_t i = s->starts[low], stop = s->starts[low + survivors->farthest]; i < stop; i++)
        slots[i] = slots[i] < MAX_CODES ? bucket_slots[slots[i]] : slots[i] - MAX_CODES;
    return slot + 1;
}

/* Adds the rows from place `start` up to `stop`: one by one, or else all before one rebuild. */
INLINE void add_rows(const sweep_t *s, const prefix_tree_t *tree, uint32_t start, uint32_t stop) {
    const uint32_t *order = s->order, *slots = s->slots;
    const int64_t *gains = s->rows->gains;
    if ((uint64_t)(stop - start) * bit_length(tree->width) <= 2 * tree->width) {
        for (uint32_t i = start; i < stop; i++) add_to_slot(tree, slots[i], gains[order[i]]);
        return;
    }
    for (uint32_t i = start; i < stop; i++) tree->slots[slots[i]] += gains[order[i]];
    rebuild_prefixes(tree);
}

INLINE int survives(const sweep_t *s, int side, int a, const survivors_t *survivors) {
    return s->open[a] && survivors->edges[side == LEFT ? a : edge_above(s->root, a)];
}

/* Raises the best gains on one side, at the cuts that survive. The side only ever grows. */
static void sweep_side(sweep_t *s, int side, const survivors_t *survivors) {
    const prefix_tree_t tree = s->tree;
    uint32_t reached = side == LEFT ? 0 : s->starts[s->root->buckets];
    int64_t *best = s->best_gains[side];
    memset(tree.slots, 0, tree.width * NODE_SLOTS * sizeof *tree.slots);
    memset(tree.nodes, 0, 2 * tree.width * sizeof *tree.nodes);
    for (int step = 0; step < survivors->farthest; step++) {
        const int a = bucket_at(s, side, step);
        const uint32_t first = s->first_cuts[a], count = s->first_cuts[a + 1] - first;
        if (!survives(s, side, a, survivors)) continue;
        for (uint32_t i = 0; i < count; i++) {
            const uint32_t c = side == LEFT ? first + i : first + count - 1 - i, cut = s->cuts[c];
            add_rows(s, &tree, side == LEFT ? reached : cut, side == LEFT ? cut : reached);
            reached = cut;
            const int64_t gain = best_end(&tree);
            best[c] = gain > best[c] ? gain : best[c];
        }
    }
}

typedef struct {
    int64_t loss;        /* the least of this shape */
    uint32_t place, row; /* of the first cut that ties with it, and of a row just above that */
} best_root_t;

/* For each shape. Its `place` is 0 if no such tree loses `ceiling` or less. */
static void choose_cuts(const sweep_t *s, int64_t ceiling, double tolerance, best_root_t *best) {
    const uint32_t *rows = s->order, count = s->first_cuts[s->root->buckets];
    const int64_t *gains = s->rows->gains;
    int64_t total = 0, ceilings[N_SHAPES];
    for (uint32_t i = 0; i < s->rows->n; i++) total += gains[i];
    for (int shape = 0; shape < N_SHAPES; shape++)
        best[shape].loss = ceiling, best[shape].place = 0;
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
                if (pass && !best[shape].place && loss <= ceilings[shape])
                    best[shape].place = place, best[shape].row = rows[place];
            }
        }
        for (int shape = 0; shape < N_SHAPES; shape++) {
            const int64_t tied = best[shape].loss + (int64_t)((double)best[shape].loss * tolerance);
            ceilings[shape] = tied < ceiling ? tied : ceiling;
        }
    }
}

#endif
