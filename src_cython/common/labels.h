/* Reads a block of labels and weights into one code a row. */
#ifndef ERM_LABELS_H
#define ERM_LABELS_H

#include "common/columns.h"

/* A row's class, or why it is left out. INVALID is a third label, or a weight that is negative
 * or infinite. */
enum { NEGATIVE, POSITIVE, INCOMPLETE, WEIGHTLESS, INVALID, N_CODES };

typedef struct {
    column_t y, weights;
    int weighted;
    char pair_bits[16]; /* the negative and the positive label, as y stores them */
    int64_t pair_keys[2];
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

/* Fills `codes`, and `weights` if there are any, for the rows that `fetch` would give.
 * Returns a mask with bit c set if some row has a code c above POSITIVE. */
static int read_labels(const labels_t *labels, ptrdiff_t start, int count, const uint16_t *picks,
                       uint8_t *codes, double *weights) {
    int64_t scratch[BLOCK], keys[BLOCK];
    int unusual = 0, found = 0;
    if (labels->weighted) {
        const char *raw = fetch(&labels->weights, start, count, picks, (char *)scratch);
        unusual = decode_weights(&labels->weights, raw, count, weights);
    }
    const char *raw = fetch(&labels->y, start, count, picks, (char *)scratch);
    if (!(match_labels(labels->y.size, raw, count, labels->pair_bits, codes) | unusual)) return 0;
    decode_keys(&labels->y, raw, count, keys);
    for (int i = 0; i < count; i++) {
        const double weight = labels->weighted ? weights[i] : 1;
        const int no_label = is_missing(&labels->y, keys[i]);
        const int positive = keys[i] == labels->pair_keys[1];
        const int third = !no_label & !positive & (keys[i] != labels->pair_keys[0]);
        codes[i] = (third | (weight < 0) | (weight == INFINITY)) ? INVALID
                   : (no_label | (weight != weight))             ? INCOMPLETE
                   : weight == 0                                 ? WEIGHTLESS
                                                                 : positive;
        found |= 1 << codes[i];
    }
    return found & ~(1 << NEGATIVE | 1 << POSITIVE);
}

/* The code of a row once its x is known too. */
INLINE int code_with_x(int code, const column_t *x, int64_t key) {
    return is_missing(x, key) && code != INVALID ? INCOMPLETE : code;
}

#endif
