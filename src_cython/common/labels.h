/* Reads a block of labels and weights into one code a row. */
#ifndef ERM_LABELS_H
#define ERM_LABELS_H

#include "common/columns.h"

/* A row's class, or why it is left out. INVALID is a third label, or a weight that is negative
 * or infinite. */
enum { NEGATIVE, POSITIVE, INCOMPLETE, WEIGHTLESS, INVALID, N_CODES };

typedef struct {
    column_t y;           /* the labels */
    column_t weights;     /* not set unless `weighted` */
    int weighted;         /* whether the rows have weights */
    char pair_bits[16];   /* the negative and the positive label, as y stores them */
    int64_t pair_keys[2]; /* the same two, as keys */
} labels_t;

#define MATCH_LABELS(type)                                               \
    {                                                                    \
        type label[2], matched = 0;                                      \
        memcpy(label, pair, sizeof label);                               \
        const type negative = label[0], positive = label[1];             \
        matched = ~matched;                                              \
        EACH(type, {                                                     \
            type is_positive = -(type)(value == positive);               \
            matched &= is_positive | (type) - (type)(value == negative); \
            codes[i] = (uint8_t)is_positive & 1;                         \
        })                                                               \
        return !matched;                                                 \
    }

/* Sets 0 or 1 by the bits of the pair. Returns whether any label is neither. */
INLINE int match_labels_loop(int size, const char *__restrict raw, int count, const char *pair,
                             uint8_t *__restrict codes) {
    if (size == 1) MATCH_LABELS(uint8_t)
    if (size == 2) MATCH_LABELS(uint16_t)
    if (size == 4) MATCH_LABELS(uint32_t)
    MATCH_LABELS(uint64_t)
}
DEFINE_DISPATCH(match_labels,
                (int size, const char *raw, int count, const char *pair, uint8_t *codes),
                (size, raw, count, pair, codes))

/* labels.pxd defines this, and the tree's C calls it. */
static inline int read_labels(const labels_t *, ptrdiff_t, int, const uint16_t *, uint8_t *,
                              double *);

/* The code of a row once its x is known too. */
INLINE int code_with_x(int code, const column_t *x, int64_t key) {
    return is_missing(x, key) && code != INVALID ? INCOMPLETE : code;
}

#endif
