/* The memory of one search. The caller allocates it, in two parts, and can use it again. */
#ifndef ERM_WORKSPACE_H
#define ERM_WORKSPACE_H

#include "common/sums.h"
#include "search/slots.h"

#define MAX_BUCKETS 4096

typedef struct {
    double neg, pos;
} masses_t;

/* Copied rows that are next to each other in order, and may hold or touch the best cut. */
typedef struct {
    uint32_t start, count;
    uint16_t first_slot, last_slot; /* in the level that it came from */
    int depth, follows_gap;
    double lower_bound;
    masses_t below, above; /* of all other rows */
} segment_t;

typedef struct {
    char *x;
    uint8_t *codes;
    double *weights;
} row_buffer_t;

typedef struct {
    /* An entry a row. */
    uint16_t *slots;
    /* An entry a slot. One more bucket takes the rows that are left out. */
    uint32_t *rows;
    sum_t *sums;
    /* An entry an edge: edge b lies below bucket b. `losses` is indexed by side first. */
    uint64_t *rows_below;
    double *neg_below, *pos_below, *neg_above, *pos_above, *losses[2];
    /* An entry a bucket. */
    double *lower_bounds[2];
    int64_t *bucket_keys;
    uint16_t *segment_of; /* counted from 1; 0 if pruned */
    uint32_t *cursors;
    /* The second part. A segment lies in the buffer of its depth's parity, and its survivors go
     * to the same place in the other. */
    row_buffer_t buffers[2];
    segment_t *stack;
    size_t stack_size;
} workspace_t;

/* About 4 sqrt(n), which keeps a bucket small beside the noise in the risk curve. */
INLINE int buckets_for(size_t n) {
    const int wanted = 2 << (bit_length(n) + 1) / 2;
    return wanted < MAX_LEAF_ROWS ? MAX_LEAF_ROWS : wanted < MAX_BUCKETS ? wanted : MAX_BUCKETS;
}

#define CARVE(field, count)                                 \
    do {                                                    \
        if (memory) field = (void *)(memory + used);        \
        used += ((count) * sizeof *(field) + 63) / 64 * 64; \
    } while (0)

/* These return the bytes needed, and with `memory` they also lay the arrays out in it. */
static size_t lay_out_counts(workspace_t *w, char *memory, size_t n, int weighted) {
    const size_t edges = (size_t)buckets_for(n) + 1;
    size_t used = 0;
    CARVE(w->rows, 2 * edges);
    CARVE(w->sums, weighted * 2 * edges);
    CARVE(w->rows_below, edges);
    CARVE(w->neg_below, edges);
    CARVE(w->pos_below, edges);
    CARVE(w->neg_above, edges);
    CARVE(w->pos_above, edges);
    for (int side = 0; side < 2; side++) {
        CARVE(w->losses[side], edges);
        CARVE(w->lower_bounds[side], edges);
    }
    CARVE(w->bucket_keys, edges);
    CARVE(w->segment_of, edges);
    CARVE(w->cursors, edges);
    CARVE(w->slots, n);
    return used;
}

static size_t lay_out_survivors(workspace_t *w, char *memory, size_t n, size_t survivors, int size,
                                int weighted) {
    size_t used = 0;
    /* Segments are disjoint. Also, each level but a few halves its rows or divides its range of
     * keys by half its buckets, which limits how many can wait at once. */
    const size_t waiting = (size_t)buckets_for(n) + 24 * (size_t)buckets_for(survivors);
    w->stack_size = survivors < waiting ? survivors : waiting;
    CARVE(w->stack, w->stack_size);
    for (int parity = 0; parity < 2; parity++) {
        CARVE(w->buffers[parity].x, survivors * size);
        CARVE(w->buffers[parity].codes, survivors);
        CARVE(w->buffers[parity].weights, weighted * survivors);
    }
    return used;
}

#endif
