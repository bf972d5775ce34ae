/* Bounds on the loss of a tree's children, from the cost of each class in each pair of buckets.
 *
 * Edge e of a column lies below its bucket e. A root that cuts there has the buckets below on its
 * left. Costs are coarse here, to fit 32 bits. They are rounded down, which keeps a lower bound
 * valid. */
#ifndef ERM_TREE_BOUNDS_H
#define ERM_TREE_BOUNDS_H

#include "tree/tree_rows.h"

#define COARSE_SHIFT (COST_BITS - 29)
/* A cell loses less than one coarse unit to rounding. */
#define COARSE_SLACK (2 * MAX_CODES * MAX_CODES)
/* Not a power of two, so that a column of the grid is spread over the cache. */
#define GRID_PITCH (MAX_CODES + 8)

enum { LEFT, RIGHT };

typedef struct {
    int32_t neg, pos;
} costs_t;

/* at[b][e] is the cost below edge b of the child's column and below edge e of the root's. */
typedef struct {
    costs_t at[MAX_CODES][GRID_PITCH];
} grid_t;

typedef struct {
    uint32_t cells[2 * MAX_CODES * MAX_CODES];
    uint64_t sums[2 * MAX_CODES * MAX_CODES];
    grid_t grids[2]; /* for the second column of the pair as the root, and for the first */
} pair_work_t;

/* For each side of each edge of a root column, over the child columns tried so far. */
typedef struct {
    int32_t lower[2][MAX_CODES];   /* no stump does better */
    int32_t reached[2][MAX_CODES]; /* some stump does this well */
} edge_bounds_t;

/* Adds up the rows in each cell, as counts in `cells` or as costs in `sums`. */
INLINE void count_cells(pair_work_t *work, const tree_rows_t *rows, const uint8_t *first,
                        const uint8_t *second, uint16_t width) {
    uint32_t *cells = work->cells;
    for (ptrdiff_t start = 0; start < (ptrdiff_t)rows->n; start += BLOCK) {
        const ptrdiff_t count = block_at(start, rows->n);
        const int64_t *gains = rows->gains + start;
        uint16_t at[BLOCK];
        ptrdiff_t i;
        for (i = 0; i < count; i++)
            at[i] = (uint16_t)((first[start + i] >> 1) * width + second[start + i]);
        if (rows->weighted) {
            for (i = 0; i < count; i++) work->sums[at[i]] += llabs(gains[i]);
            continue;
        }
        for (i = 0; i + 8 <= count; i += 8)
            for (ptrdiff_t j = 0; j < 8; j++) cells[at[i + j]]++;
        for (; i < count; i++) cells[at[i]]++;
    }
}

/* Leaves the coarse cost of each class in the first `size` cells. */
INLINE void coarsen_cells(pair_work_t *work, const tree_rows_t *rows, ptrdiff_t size) {
    const uint64_t neg = rows->class_costs[NEGATIVE], pos = rows->class_costs[POSITIVE];
    uint32_t *cells = work->cells;
    if (rows->weighted) {
        for (ptrdiff_t i = 0; i < size; i++) cells[i] = (uint32_t)(work->sums[i] >> COARSE_SHIFT);
    } else if (rows->n <= COARSE_SLACK) {
        /* Rounding each row is quicker than rounding each cell, and here loses no more. */
        const uint32_t each_neg = (uint32_t)(neg >> COARSE_SHIFT);
        const uint32_t each_pos = (uint32_t)(pos >> COARSE_SHIFT);
        for (ptrdiff_t i = 0; i < size; i += 2) cells[i] *= each_neg, cells[i + 1] *= each_pos;
    } else {
        for (ptrdiff_t i = 0; i < size; i += 2) {
            cells[i] = (uint32_t)(cells[i] * neg >> COARSE_SHIFT);
            cells[i + 1] = (uint32_t)(cells[i + 1] * pos >> COARSE_SHIFT);
        }
    }
}

/* Adds both classes as one word, and writes the new sum in both grids. */
INLINE uint64_t add_cell(uint64_t sum, const uint32_t *cell, costs_t *along, costs_t *across) {
    uint64_t both;
    memcpy(&both, cell, sizeof both);
    sum += both;
    memcpy(along, &sum, sizeof sum), memcpy(across, &sum, sizeof sum);
    return sum;
}

/* Row 0 and column 0 of a grid must be 0 already. */
INLINE int fill_grids_loop(pair_work_t *work, const tree_rows_t *rows, const coded_column_t *first,
                           const coded_column_t *second) {
    const ptrdiff_t height = first->buckets, length = second->buckets, width = 2 * (length + 1);
    if (rows->weighted)
        memset(work->sums, 0, (height + 1) * width * sizeof *work->sums);
    else
        memset(work->cells, 0, (height + 1) * width * sizeof *work->cells);
    count_cells(work, rows, first->codes, second->codes, (uint16_t)width);
    coarsen_cells(work, rows, height * width);
    for (ptrdiff_t a = 0; a < height; a++) {
        uint32_t *row = work->cells + a * width;
        costs_t *along = work->grids[0].at[a + 1] + 1;
        costs_t(*across)[GRID_PITCH] = work->grids[1].at + 1;
        if (a) {
            INDEPENDENT
            for (ptrdiff_t i = 0; i < width; i++) row[i] += row[i - width];
        }
        uint64_t sum = 0;
        ptrdiff_t b = 0;
        for (; b + 8 <= length; b += 8)
            for (ptrdiff_t j = 0; j < 8; j++)
                sum = add_cell(sum, row + 2 * (b + j), along + b + j, across[b + j] + a + 1);
        for (; b < length; b++) sum = add_cell(sum, row + 2 * b, along + b, across[b] + a + 1);
    }
    return 0;
}
DEFINE_DISPATCH(fill_grids,
                (pair_work_t * work, const tree_rows_t *rows, const coded_column_t *first,
                 const coded_column_t *second),
                (work, rows, first, second))

INLINE int32_t lesser(int32_t a, int32_t b) { return a < b ? a : b; }

typedef struct {
    int32_t left, right;
} side_losses_t;

/* The loss on each side of root edge e, for the better stump that gets right every row between
 * two edges of the child's column. `low`, `high` and `all` are rows of a grid. */
INLINE side_losses_t side_losses(const costs_t *low, const costs_t *high, const costs_t *all, int e,
                                 int32_t whole_up, int32_t whole_down) {
    const int32_t up = all[e].neg - high[e].neg + low[e].pos;
    const int32_t down = all[e].pos - high[e].pos + low[e].neg;
    const side_losses_t losses = {lesser(up, down), lesser(whole_up - up, whole_down - down)};
    return losses;
}

/* Runs `statement` for each root edge e, with those `losses`. The spare edges fill a vector. */
#define EACH_EDGE(low, high, statement)                                               \
    {                                                                                 \
        const int last = root->buckets, edges = (last + 8) & ~7;                      \
        const costs_t *below = grid->at[low], *above = grid->at[high];                \
        const costs_t *all = grid->at[child->buckets];                                \
        const int32_t up = all[last].neg - above[last].neg + below[last].pos;         \
        const int32_t down = all[last].pos - above[last].pos + below[last].neg;       \
        INDEPENDENT                                                                   \
        for (int e = 0; e < edges; e++) {                                             \
            const side_losses_t losses = side_losses(below, above, all, e, up, down); \
            statement;                                                                \
        }                                                                             \
    }

INLINE int lower_bounds_loop(const grid_t *grid, const coded_column_t *root,
                             const coded_column_t *child, edge_bounds_t *bounds) {
    for (int b = 0; b < child->buckets; b++) {
        EACH_EDGE(b, b + child->mixed[b], {
            bounds->lower[LEFT][e] = lesser(bounds->lower[LEFT][e], losses.left);
            bounds->lower[RIGHT][e] = lesser(bounds->lower[RIGHT][e], losses.right);
        })
        EACH_EDGE(b, b, {
            bounds->reached[LEFT][e] = lesser(bounds->reached[LEFT][e], losses.left);
            bounds->reached[RIGHT][e] = lesser(bounds->reached[RIGHT][e], losses.right);
        })
    }
    return 0;
}
DEFINE_DISPATCH(lower_bounds,
                (const grid_t *grid, const coded_column_t *root, const coded_column_t *child,
                 edge_bounds_t *bounds),
                (grid, root, child, bounds))

/* The edge above which a cut in bucket a surely sends rows right. A bucket of one value is not
 * divided: its cut is the edge below it. */
INLINE int edge_above(const coded_column_t *root, int a) { return a + root->mixed[a]; }

/* No tree that cuts its root in bucket a does better, in coarse units. */
INLINE int64_t bucket_bound(const coded_column_t *root, const edge_bounds_t *bounds, int a) {
    return (int64_t)bounds->lower[LEFT][a] + bounds->lower[RIGHT][edge_above(root, a)];
}

/* The most that the child on each side of each edge may lose; -1 where no root needs it. */
typedef struct {
    int32_t at[2][MAX_CODES];
} allowance_t;

/* Where a stump on one child column may be within its allowance, on one side of the root. */
typedef struct {
    int32_t edges[MAX_CODES]; /* of the root */
    /* For each bucket of the child: only rows in this many of the root's buckets, counted from
     * that side's end, are on the side when a cut in it survives. */
    int32_t reach[MAX_CODES];
    int32_t farthest;
} survivors_t;

INLINE int32_t greater(int32_t a, int32_t b) { return a > b ? a : b; }

/* All bits set, or none. A spare edge can have a loss below 0, which as unsigned is too great. */
INLINE int32_t within(int32_t loss, int32_t allowed) {
    return -((uint32_t)loss < (uint32_t)(allowed + 1));
}

/* Fills in `survivors` for both sides. */
INLINE int find_survivors_loop(const grid_t *grid, const coded_column_t *root,
                               const coded_column_t *child, const allowance_t *allowance,
                               survivors_t *survivors) {
    memset(survivors, 0, 2 * sizeof *survivors);
    for (int b = 0; b < child->buckets; b++) {
        int32_t reach[2] = {0, 0};
        EACH_EDGE(b, b + child->mixed[b], {
            const int32_t left = within(losses.left, allowance->at[LEFT][e]);
            const int32_t right = within(losses.right, allowance->at[RIGHT][e]);
            survivors[LEFT].edges[e] |= left;
            survivors[RIGHT].edges[e] |= right;
            reach[LEFT] = greater(reach[LEFT], left & (e + 1));
            reach[RIGHT] = greater(reach[RIGHT], right & (last - e + 1));
        })
        for (int side = LEFT; side <= RIGHT; side++) {
            survivors[side].reach[b] = lesser(reach[side], root->buckets);
            survivors[side].farthest = greater(survivors[side].farthest, survivors[side].reach[b]);
        }
    }
    return 0;
}
DEFINE_DISPATCH(find_survivors,
                (const grid_t *grid, const coded_column_t *root, const coded_column_t *child,
                 const allowance_t *allowance, survivors_t *survivors),
                (grid, root, child, allowance, survivors))

#endif
