/* Limits on the loss of a tree's children, from the cost of each class in each pair of buckets.
 *
 * Edge e of a column lies below its bucket e. A root that cuts there has the buckets below on its
 * left. Costs are coarse here, to fit 32 bits. They are rounded down, so a lower limit stays one. */
#ifndef ERM_TREE_BOUNDS_H
#define ERM_TREE_BOUNDS_H

#include "tree_rows.h"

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
} edge_limits_t;

INLINE int fill_grids_loop(pair_work_t *work, const tree_rows_t *rows, const coded_column_t *first,
                           const coded_column_t *second) {
    const int width = 2 * (second->buckets + 1), size = (first->buckets + 1) * width;
    uint32_t *cells = work->cells;
    if (rows->weighted)
        memset(work->sums, 0, size * sizeof *work->sums);
    else
        memset(cells, 0, size * sizeof *cells);
    for (ptrdiff_t start = 0; start < (ptrdiff_t)rows->n; start += BLOCK) {
        const int count = block_at(start, rows->n);
        const uint8_t *across = first->codes + start, *along = second->codes + start;
        uint16_t places[BLOCK];
        for (int i = 0; i < count; i++) places[i] = (uint16_t)((across[i] >> 1) * width + along[i]);
        int i = 0;
        if (rows->weighted)
            for (; i < count; i++) work->sums[places[i]] += llabs(rows->gains[start + i]);
        for (; i + 4 <= count; i += 4)
            cells[places[i]]++, cells[places[i + 1]]++, cells[places[i + 2]]++, cells[places[i + 3]]++;
        for (; i < count; i++) cells[places[i]]++;
    }
    if (rows->weighted) {
        for (int i = 0; i < size; i++) cells[i] = (uint32_t)(work->sums[i] >> COARSE_SHIFT);
    } else {
        const uint64_t neg = rows->class_costs[NEGATIVE], pos = rows->class_costs[POSITIVE];
        for (int i = 0; i < size; i += 2) {
            cells[i] = (uint32_t)(cells[i] * neg >> COARSE_SHIFT);
            cells[i + 1] = (uint32_t)(cells[i + 1] * pos >> COARSE_SHIFT);
        }
    }
    /* Both classes are added as one word. Row 0 and column 0 of a grid are always 0. */
    const int height = first->buckets, length = second->buckets;
    for (int a = 0; a < height; a++) {
        uint64_t run = 0, cell, sum;
        for (int b = 0; b < length; b++) {
            memcpy(&cell, cells + a * width + 2 * b, sizeof cell);
            memcpy(&sum, &work->grids[0].at[a][b + 1], sizeof sum);
            sum += run += cell;
            memcpy(&work->grids[0].at[a + 1][b + 1], &sum, sizeof sum);
            memcpy(&work->grids[1].at[b + 1][a + 1], &sum, sizeof sum);
        }
    }
    return 0;
}
DEFINE_DISPATCH(fill_grids,
                (pair_work_t *work, const tree_rows_t *rows, const coded_column_t *first,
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
#define EACH_EDGE(low, high, statement)                                                  \
    {                                                                                    \
        const int last = root->buckets, edges = (last + 8) & ~7;                         \
        const costs_t *below = grid->at[low], *above = grid->at[high];                   \
        const costs_t *all = grid->at[child->buckets];                                   \
        const int32_t up = all[last].neg - above[last].neg + below[last].pos;            \
        const int32_t down = all[last].pos - above[last].pos + below[last].neg;          \
        INDEPENDENT for (int e = 0; e < edges; e++) {                                    \
            const side_losses_t losses = side_losses(below, above, all, e, up, down);    \
            statement;                                                                   \
        }                                                                                \
    }

INLINE int lower_limits_loop(const grid_t *grid, const coded_column_t *root,
                             const coded_column_t *child, edge_limits_t *limits) {
    for (int b = 0; b < child->buckets; b++) {
        EACH_EDGE(b, b + child->mixed[b], {
            limits->lower[LEFT][e] = lesser(limits->lower[LEFT][e], losses.left);
            limits->lower[RIGHT][e] = lesser(limits->lower[RIGHT][e], losses.right);
        })
        EACH_EDGE(b, b, {
            limits->reached[LEFT][e] = lesser(limits->reached[LEFT][e], losses.left);
            limits->reached[RIGHT][e] = lesser(limits->reached[RIGHT][e], losses.right);
        })
    }
    return 0;
}
DEFINE_DISPATCH(lower_limits,
                (const grid_t *grid, const coded_column_t *root, const coded_column_t *child,
                 edge_limits_t *limits),
                (grid, root, child, limits))

/* The edge above which a cut in bucket a surely sends rows right. A bucket of one value is not
 * divided: its cut is the edge below it. */
INLINE int edge_above(const coded_column_t *root, int a) { return a + root->mixed[a]; }

/* No tree that cuts its root in bucket a does better, in coarse units. */
INLINE int64_t bucket_limit(const coded_column_t *root, const edge_limits_t *limits, int a) {
    return (int64_t)limits->lower[LEFT][a] + limits->lower[RIGHT][edge_above(root, a)];
}

/* The most that the child on each side of each edge may lose; -1 where no root needs it. */
typedef struct {
    int32_t at[2][MAX_CODES];
} allowance_t;

/* Where a stump on one child column may be within its allowance. */
typedef struct {
    int32_t edges[2][MAX_CODES];
    uint8_t buckets[MAX_CODES]; /* of the child's column */
} survivors_t;

/* Returns whether any bucket survives. */
INLINE int find_survivors_loop(const grid_t *grid, const coded_column_t *root,
                               const coded_column_t *child, const allowance_t *allowance,
                               survivors_t *survivors) {
    int32_t any = 0;
    memset(survivors, 0, sizeof *survivors);
    for (int b = 0; b < child->buckets; b++) {
        int32_t found = 0;
        /* A spare edge can have a loss below 0, which as unsigned is beyond every allowance. */
        EACH_EDGE(b, b + child->mixed[b], {
            const int32_t left = (uint32_t)losses.left < (uint32_t)(allowance->at[LEFT][e] + 1);
            const int32_t right = (uint32_t)losses.right < (uint32_t)(allowance->at[RIGHT][e] + 1);
            survivors->edges[LEFT][e] |= left;
            survivors->edges[RIGHT][e] |= right;
            found |= left | right;
        })
        survivors->buckets[b] = (uint8_t)found;
        any |= found;
    }
    return any;
}
DEFINE_DISPATCH(find_survivors,
                (const grid_t *grid, const coded_column_t *root, const coded_column_t *child,
                 const allowance_t *allowance, survivors_t *survivors),
                (grid, root, child, allowance, survivors))

#endif
