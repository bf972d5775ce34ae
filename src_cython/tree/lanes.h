/* The best stump on each side of many root cuts at once: one cut in each lane of a vector. */
#ifndef ERM_LANES_H
#define ERM_LANES_H

#include "common/cpu.h"

#define MAX_CLASSES 64
#define MAX_LANES 16
/* Rows whose running sums are held at once, which is few enough to stay in the first cache. */
#define SCAN_ROWS 256
/* A row's code counts in these bytes, which an address can scale by at no cost. */
#define CODE_BYTES 8

/* An entry of a sorted column holds a row, its class and these two flags. */
#define NEW_VALUE 1u   /* the entry before has another value */
#define MIXED_VALUE 2u /* in the whole sample, several classes share its value */
#define CLASS_SHIFT 2
#define ROW_SHIFT 8

INLINE uint32_t row_of(uint32_t entry) { return entry >> ROW_SHIFT; }
INLINE int class_of(uint32_t entry) { return entry >> CLASS_SHIFT & (MAX_CLASSES - 1); }

/* Narrow lanes are more, so a search takes the narrowest that hold the total cost. */
typedef union {
    int16_t of16[16];
    int32_t of32[8];
    int64_t of64[4];
} lanes_t;

INLINE int64_t get_lane(const lanes_t *lanes, int bits, int lane) {
    return bits == 16 ? lanes->of16[lane] : bits == 32 ? lanes->of32[lane] : lanes->of64[lane];
}

INLINE void set_lane(lanes_t *lanes, int bits, int lane, int64_t value) {
    if (bits == 16) lanes->of16[lane] = (int16_t)value;
    if (bits == 32) lanes->of32[lane] = (int32_t)value;
    if (bits == 64) lanes->of64[lane] = value;
}

/* Some root cuts. Each pair holds the left side and then the right. */
typedef struct {
    int bits;              /* of a lane */
    int classes;           /* how many the sample has */
    int weighted;          /* whether costs differ within a class */
    const int64_t *gains;  /* each row's cost; negated for the first of two classes */
    const lanes_t *steps;  /* what a row adds where it is on the left; a mask of that if weighted */
    const uint16_t *codes; /* where each row's step is */
    lanes_t masses[2];     /* the cost of all the side's rows */
    lanes_t leaves[2];     /* the loss of a leaf, which any scan sets */
    lanes_t least[2];      /* the loss of the best stump, which each scan lowers */
} batch_t;

/* The rows of a subset, in the order of a child's column. */
typedef struct {
    const uint32_t *entries; /* sorted by value, and then by class */
    uint32_t n;              /* how many there are */
    int unordered;           /* whether a split is one value against the rest */
    void *runs;              /* room for n + 1 of them */
} child_t;

#define PASTE_NOW(a, b) a##b
#define PASTE(a, b) PASTE_NOW(a, b)

#define BITS 16
#include "tree/runs.h"
#define BITS 32
#include "tree/runs.h"
#define BITS 64
#include "tree/runs.h"

#define BY_WIDTH(bits, name) ((bits) == 16 ? name##16 : (bits) == 32 ? name##32 : name##64)

INLINE size_t run_size(int bits) {
    return bits == 16 ? sizeof(run16) : bits == 32 ? sizeof(run32) : sizeof(run64);
}

/* Fills in the child's runs, which serve every batch, and returns how many it wrote. */
static size_t list_runs(const child_t *child, int bits, int classes, const int64_t *gains) {
    return BY_WIDTH(bits, list_runs)(child, classes, gains);
}

/* Sets `stumps` to the least loss on each side with at most one split, on the child's column. */
static void scan_child(batch_t *batch, const child_t *child, lanes_t *stumps) {
#if HAVE_AVX2
    if (use_avx2()) {
        BY_WIDTH(batch->bits, scan_avx2_)(batch, child, stumps);
        return;
    }
#endif
    BY_WIDTH(batch->bits, scan_portable_)(batch, child, stumps);
}

#endif
