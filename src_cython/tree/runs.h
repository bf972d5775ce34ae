/* Included by lanes.h for each width of lane, BITS. Lists the runs, and makes the scans. */
#define lane_t PASTE(PASTE(int, BITS), _t)
#define unsigned_lane_t PASTE(PASTE(uint, BITS), _t)
#define run_t PASTE(run, BITS)

/* Rows that a scan takes in one step, since no best split lies between them.
 * On an ordered column of two classes, a run ends only where a split may be best.
 * Otherwise it ends wherever the class changes too. */
typedef struct {
    uint32_t last; /* the place of its last row; above any place after the last run */
    uint8_t label; /* the class of that row */
    int8_t cut;    /* all bits are set if a split may follow it, and none if not */
    lane_t gain;   /* of all rows up to its end */
} run_t;

static size_t PASTE(list_runs, BITS)(const child_t *child, int classes, const int64_t *gains) {
    const uint32_t *entries = child->entries, n = child->n;
    const uint32_t class_bits = (MAX_CLASSES - 1) << CLASS_SHIFT;
    run_t *const first = (run_t *)child->runs, *run = first;
    int64_t gain = 0;
    /* Moving a split through rows of one class changes the loss one way, so an end is as good. */
    if (classes == 2 && !child->unordered) {
        for (uint32_t i = 0; i + 1 < n; i++) {
            const uint32_t entry = entries[i], next = entries[i + 1];
            const uint32_t differ = ((entry ^ next) & class_bits) | ((entry | next) & MIXED_VALUE);
            gain += gains[row_of(entry)];
            run->last = i;
            run->gain = (lane_t)gain;
            run += next & (differ != 0);
        }
    } else {
        const uint32_t always = child->unordered;
        for (uint32_t i = 0; i + 1 < n; i++) {
            const uint32_t entry = entries[i], next = entries[i + 1];
            const uint32_t changes = ((entry ^ next) & class_bits) != 0;
            const uint32_t cut = next & (changes | always | ((entry | next) & MIXED_VALUE) >> 1);
            gain += gains[row_of(entry)];
            run->last = i;
            run->label = (uint8_t)class_of(entry);
            run->cut = (int8_t)(0 - cut);
            run->gain = (lane_t)gain;
            run += cut | changes;
        }
    }
    run->last = n - 1;
    run->label = (uint8_t)class_of(entries[n - 1]);
    run->cut = -1;
    run->gain = (lane_t)(gain + gains[row_of(entries[n - 1])]);
    run[1].last = UINT32_MAX;
    return run + 2 - first;
}

#define VECTORS 0
#include "tree/scans.h"
#if HAVE_AVX2
#define VECTORS 1
#include "tree/scans.h"
#endif

#undef BITS
#undef lane_t
#undef unsigned_lane_t
#undef run_t
