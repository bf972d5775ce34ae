/* Decodes one block of a NumPy column, of any dtype and layout, into keys, classes or weights.
 *
 * A key is an int64 that sorts as its value does. Integers and times are their own keys,
 * except that uint64 is shifted down by 2^63. A float's key is its magnitude bits with its
 * sign, which makes -0.0 equal 0.0 and puts NaN beyond the infinities. */
#ifndef ERM_COLUMNS_H
#define ERM_COLUMNS_H

#include <float.h>
#include <math.h>

#include "cpu.h"

#define BLOCK 512

typedef struct {
    const char *data;
    ptrdiff_t length, stride;
    int size, swapped;
    char kind;           /* NumPy's letter: b, i, u, f, M or m */
    int64_t least, most; /* a key outside these is a missing value */
} column_t;

#define EACH(type, statement)                                      \
    for (int i = 0; i < count; i++) {                              \
        type value;                                                \
        memcpy(&value, raw + i * sizeof(type), sizeof(type));      \
        statement;                                                 \
    }

#define COPY_ROWS(size)                                                               \
    for (int i = 0; i < count; i++)                                                   \
        memcpy(scratch + i * size, first + (picks ? picks[i] : i) * stride, size)

/* Returns `count` values from row `start`, contiguous and in native byte order.
 * With `picks`, returns the rows at those offsets from `start` instead. */
static const char *fetch(const column_t *column, ptrdiff_t start, int count,
                         const uint16_t *picks, char *scratch) {
    const ptrdiff_t stride = column->stride;
    const int size = column->size;
    const char *first = column->data + start * stride;
    if (stride == size && !picks && !column->swapped) return first;
    switch (size) {
        case 1: COPY_ROWS(1); break;
        case 2: COPY_ROWS(2); break;
        case 4: COPY_ROWS(4); break;
        default: COPY_ROWS(8);
    }
    if (column->swapped)
        for (char *value = scratch; value < scratch + count * size; value += size)
            for (int i = 0; i < size / 2; i++) {
                char byte = value[i];
                value[i] = value[size - 1 - i];
                value[size - 1 - i] = byte;
            }
    return scratch;
}

/* The sign bit of `beyond` is set by any magnitude above that of infinity. */
#define FLOAT_KEYS(type, magnitude_bits)                              \
    {                                                                 \
        type beyond = 0, infinity = (type)column->most;               \
        EACH(type, {                                                  \
            type magnitude = value & magnitude_bits;                  \
            type sign = value < 0 ? -1 : 0;                           \
            beyond |= infinity - magnitude;                           \
            keys[i] = (type)((magnitude ^ sign) - sign);              \
        })                                                            \
        return beyond < 0;                                            \
    }

/* Returns whether any value is missing. */
INLINE int decode_keys_loop(const column_t *column, const char *__restrict raw, int count,
                            int64_t *__restrict keys) {
    const int size = column->size;
    switch (column->kind) {
        case 'f':
            if (size == 8) FLOAT_KEYS(int64_t, INT64_MAX)
            if (size == 4) FLOAT_KEYS(int32_t, INT32_MAX)
            FLOAT_KEYS(int16_t, INT16_MAX)
        case 'i':
            if (size == 8) EACH(int64_t, keys[i] = value)
            if (size == 4) EACH(int32_t, keys[i] = value)
            if (size == 2) EACH(int16_t, keys[i] = value)
            if (size == 1) EACH(int8_t, keys[i] = value)
            return 0;
        case 'u':
            if (size == 8) EACH(int64_t, keys[i] = value ^ INT64_MIN)
            if (size == 4) EACH(uint32_t, keys[i] = value)
            if (size == 2) EACH(uint16_t, keys[i] = value)
            if (size == 1) EACH(uint8_t, keys[i] = value)
            return 0;
        case 'b':
            EACH(uint8_t, keys[i] = value != 0)
            return 0;
        default: {
            int64_t not_a_time = 0;
            EACH(int64_t, keys[i] = value; not_a_time |= -(int64_t)(value == INT64_MIN))
            return not_a_time != 0;
        }
    }
}
DEFINE_DISPATCH(decode_keys, (const column_t *column, const char *raw, int count, int64_t *keys),
                (column, raw, count, keys))

#define MATCH_LABELS(type)                                                        \
    {                                                                             \
        type label[2], matched = 0;                                               \
        memcpy(label, pair, sizeof label);                                        \
        const type negative = label[0], positive = label[1];                      \
        matched = ~matched;                                                       \
        EACH(type, {                                                              \
            type is_positive = -(type)(value == positive);                        \
            matched &= is_positive | (type)-(type)(value == negative);            \
            classes[i] = (uint32_t)is_positive & 1;                               \
        })                                                                        \
        return !matched;                                                          \
    }

/* Sets 0 or 1 by the bits of the (negative, positive) pair. Returns whether any is neither. */
INLINE int decode_classes_loop(int size, const char *__restrict raw, int count, const char *pair,
                               uint32_t *__restrict classes) {
    if (size == 1) MATCH_LABELS(uint8_t)
    if (size == 2) MATCH_LABELS(uint16_t)
    if (size == 4) MATCH_LABELS(uint32_t)
    MATCH_LABELS(uint64_t)
}
DEFINE_DISPATCH(decode_classes,
                (int size, const char *raw, int count, const char *pair, uint32_t *classes),
                (size, raw, count, pair, classes))

static double half_to_double(uint16_t bits) {
    int exponent = bits >> 10 & 31, fraction = bits & 1023;
    double magnitude = exponent == 31 ? (fraction ? NAN : INFINITY)
                       : exponent     ? ldexp(1024 + fraction, exponent - 25)
                                      : ldexp(fraction, -24);
    return bits >> 15 ? -magnitude : magnitude;
}

/* Returns whether any weight is other than positive and finite. */
INLINE int decode_weights_loop(const column_t *column, const char *__restrict raw, int count,
                               double *__restrict weights) {
    const int size = column->size;
    int64_t unusual = 0;
    switch (column->kind) {
        case 'f':
            if (size == 8) EACH(double, weights[i] = value)
            if (size == 4) EACH(float, weights[i] = value)
            if (size == 2) EACH(uint16_t, weights[i] = half_to_double(value))
            break;
        case 'i':
            if (size == 8) EACH(int64_t, weights[i] = (double)value)
            if (size == 4) EACH(int32_t, weights[i] = value)
            if (size == 2) EACH(int16_t, weights[i] = value)
            if (size == 1) EACH(int8_t, weights[i] = value)
            break;
        case 'u':
            if (size == 8) EACH(uint64_t, weights[i] = (double)value)
            if (size == 4) EACH(uint32_t, weights[i] = value)
            if (size == 2) EACH(uint16_t, weights[i] = value)
            if (size == 1) EACH(uint8_t, weights[i] = value)
            break;
        default:
            EACH(uint8_t, weights[i] = value != 0)
    }
    raw = (const char *)weights;
    EACH(int64_t, unusual |= -(int64_t)((value <= 0) | (value >= INT64_C(0x7FF0000000000000))))
    return unusual != 0;
}
DEFINE_DISPATCH(decode_weights,
                (const column_t *column, const char *raw, int count, double *weights),
                (column, raw, count, weights))

INLINE int any_fraction_loop(const double *weights, int count) {
    const double whole = 4503599627370496.0; /* adding 2^52 rounds to an integer */
    int64_t found = 0;
    for (int i = 0; i < count; i++)
        found |= -(int64_t)((weights[i] < whole) & (weights[i] + whole - whole != weights[i]));
    return found != 0;
}
DEFINE_DISPATCH(any_fraction, (const double *weights, int count), (weights, count))

#endif
