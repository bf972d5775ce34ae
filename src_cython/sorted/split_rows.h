/* The passes over the rows that the search for a split makes, a block at a time.
 *
 * Scores are added in fixed point. Such sums are exact, so no order of the rows changes them. */
#ifndef ERM_SPLIT_ROWS_H
#define ERM_SPLIT_ROWS_H

#include "common/columns.h"

/* Adding 1.5 * 2^52 rounds to an integer, and leaves that integer in the low bits. */
#define ROUNDER 6755399441055744.0

typedef struct {
    const double *values; /* one for each row */
    const double *shares; /* each weight over a power of two, in (0, 1]; or NULL */
    double origin;        /* what can be taken from every value with no rounding */
    double root;          /* the square root of the scale, which itself may overflow */
    double unit;          /* a power of two above every scaled value */
    double unit_mass;     /* the mass of a share of 1 */
    double centre;        /* the mean of the scaled values, rounded */
} scores_t;

/* Sends keys to buckets, in order. The end buckets take whatever lies beyond them. */
typedef struct {
    int buckets;         /* how many there are */
    int64_t least, most; /* the keys that they span */
    int shift;           /* a bucket is 2^shift keys wide */
    int widen;           /* or, unless negative, the shift that makes a float's key a double */
    double low, scale;   /* and a bucket is then 1 / scale wide, from low */
} grid_t;

/* A sum in two parts, whose second counts in steps of 1 / unit. */
typedef struct {
    int64_t whole, fraction;
} wide_t;

/* Sums about each side's own centre, from which its mean and the squared error follow. */
typedef struct {
    int64_t threshold;              /* the least key of the high side */
    double low_centre, high_centre; /* near each side's mean, in scaled values */
    int64_t neighbor;               /* the greatest key of the low side so far */
    wide_t low, both;               /* the deviations of the low side, and of all rows */
    wide_t squares;                 /* their squares, over 4 * unit */
} sides_t;

INLINE int64_t bits_of(double value) {
    int64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* For a magnitude of at most 2^51. */
INLINE int64_t nearest(double value) { return bits_of(value + ROUNDER) - bits_of(ROUNDER); }

INLINE wide_t nearest_wide(double value, double fine_rounder) {
    const double rest = value - (value + ROUNDER - ROUNDER);
    const wide_t parts = {nearest(value), bits_of(rest + fine_rounder) - bits_of(fine_rounder)};
    return parts;
}

INLINE double scaled(const scores_t *scores, ptrdiff_t row) {
    return (scores->values[row] - scores->origin) * scores->root * scores->root;
}

/* A row's weighted distance from the centre. */
INLINE int64_t term_of(const scores_t *scores, ptrdiff_t row) {
    const double deviation = scaled(scores, row) - scores->centre;
    return nearest(scores->shares ? deviation * scores->shares[row] : deviation);
}

INLINE int64_t mass_of(const scores_t *scores, ptrdiff_t row) {
    return scores->shares ? nearest(scores->shares[row] * scores->unit_mass) : 1;
}

/* Returns the sum of the terms in `total`. */
INLINE int fill_terms_loop(const scores_t *given, ptrdiff_t start, int count,
                           int64_t *__restrict terms, int64_t *total) {
    const scores_t scores = *given;
    int64_t sum = 0;
    for (int i = 0; i < count; i++) {
        terms[i] = term_of(&scores, start + i);
        sum += terms[i];
    }
    *total += sum;
    return 0;
}
DEFINE_DISPATCH(fill_terms,
                (const scores_t *scores, ptrdiff_t start, int count, int64_t *terms,
                 int64_t *total),
                (scores, start, count, terms, total))

INLINE int widen_range_loop(const int64_t *keys, int count, int64_t *least, int64_t *most) {
    int64_t low = *least, high = *most;
    for (int i = 0; i < count; i++) {
        low = keys[i] < low ? keys[i] : low;
        high = keys[i] > high ? keys[i] : high;
    }
    *least = low;
    *most = high;
    return 0;
}
DEFINE_DISPATCH(widen_range, (const int64_t *keys, int count, int64_t *least, int64_t *most),
                (keys, count, least, most))

/* A float's value, times a power of two that depends only on its width. */
INLINE double widened(int64_t key, int widen) {
    const uint64_t sign = key < 0 ? UINT64_MAX : 0;
    const uint64_t bits = (((uint64_t)key ^ sign) - sign) << widen | sign << 63;
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

INLINE int32_t bucket_of_key(const grid_t *grid, int64_t key) {
    key = key < grid->least ? grid->least : key;
    key = key > grid->most ? grid->most : key;
    return (int32_t)(((uint64_t)key - (uint64_t)grid->least) >> grid->shift);
}

/* A slot is twice the bucket, plus one for a negative term. */
INLINE int fill_slots_loop(const grid_t *given, const int64_t *__restrict keys,
                           const int64_t *__restrict terms, int count, uint16_t *__restrict slots) {
    const grid_t grid = *given;
    const double last = grid.buckets - 1;
    if (grid.widen < 0)
        for (int i = 0; i < count; i++)
            slots[i] = (uint16_t)(2 * bucket_of_key(&grid, keys[i]) + ((uint64_t)terms[i] >> 63));
    else
        for (int i = 0; i < count; i++) {
            double place = (widened(keys[i], grid.widen) - grid.low) * grid.scale;
            place = place > 0 ? place : 0;
            place = place < last ? place : last;
            slots[i] = (uint16_t)(2 * (int32_t)place + (int32_t)((uint64_t)terms[i] >> 63));
        }
    return 0;
}
DEFINE_DISPATCH(fill_slots,
                (const grid_t *grid, const int64_t *keys, const int64_t *terms, int count,
                 uint16_t *slots),
                (grid, keys, terms, count, slots))

/* No fingerprint is 0. Its high bits depend on the whole key. */
INLINE int fill_fingerprints_loop(const int64_t *__restrict keys, int count,
                                  uint32_t *__restrict fingerprints) {
    for (int i = 0; i < count; i++) {
        uint32_t mixed = (uint32_t)keys[i] ^ (uint32_t)((uint64_t)keys[i] >> 32) * 0x85EBCA6Bu;
        mixed ^= mixed >> 15;
        fingerprints[i] = mixed * 0x9E3779B1u | 1;
    }
    return 0;
}
DEFINE_DISPATCH(fill_fingerprints, (const int64_t *keys, int count, uint32_t *fingerprints),
                (keys, count, fingerprints))

INLINE void add_rows(const scores_t scores, const int weighted, ptrdiff_t start,
                     const int64_t *keys, int count, sides_t *sums) {
    const double fine_rounder = ROUNDER / scores.unit, shrink = 0.25 / scores.unit;
    const double low_centre = sums->low_centre, high_centre = sums->high_centre;
    const int64_t threshold = sums->threshold;
    int64_t neighbor = sums->neighbor;
    wide_t low = sums->low, both = sums->both, squares = sums->squares;
    for (int i = 0; i < count; i++) {
        const int64_t is_low = -(int64_t)(keys[i] < threshold);
        const int64_t candidate = (keys[i] & is_low) | (INT64_MIN & ~is_low);
        const double deviation = scaled(&scores, start + i) - (is_low ? low_centre : high_centre);
        const double term = weighted ? deviation * scores.shares[start + i] : deviation;
        const wide_t first = nearest_wide(term, fine_rounder);
        const wide_t second = nearest_wide(term * deviation * shrink, fine_rounder);
        neighbor = candidate > neighbor ? candidate : neighbor;
        low.whole += first.whole & is_low;
        low.fraction += first.fraction & is_low;
        both.whole += first.whole;
        both.fraction += first.fraction;
        squares.whole += second.whole;
        squares.fraction += second.fraction;
    }
    sums->neighbor = neighbor;
    sums->low = low;
    sums->both = both;
    sums->squares = squares;
}

INLINE int add_sides_loop(const scores_t *scores, ptrdiff_t start, const int64_t *keys, int count,
                          sides_t *sums) {
    if (scores->shares)
        add_rows(*scores, 1, start, keys, count, sums);
    else
        add_rows(*scores, 0, start, keys, count, sums);
    return 0;
}
DEFINE_DISPATCH(add_sides,
                (const scores_t *scores, ptrdiff_t start, const int64_t *keys, int count,
                 sides_t *sums),
                (scores, start, keys, count, sums))

#endif
