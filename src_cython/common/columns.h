/* Decodes one block of a NumPy column, of any dtype and layout, into keys or weights.
 *
 * A key is an int64 that sorts as its value does. Integers and times are their own keys,
 * except that uint64 is shifted down by 2^63. A float's key is its magnitude bits with its
 * sign, which makes -0.0 equal 0.0 and puts NaN beyond the infinities. */
#ifndef ERM_COLUMNS_H
#define ERM_COLUMNS_H

#include <assert.h>
#include <float.h>
#include <math.h>

#include "common/cpu.h"

#define BLOCK 512

typedef struct {
    const char *data; /* the first row */
    ptrdiff_t length; /* in rows */
    ptrdiff_t stride; /* bytes from one row to the next, of either sign */
    int size;         /* bytes in a value */
    int swapped;      /* whether they are not in native order */
    char kind;        /* NumPy's letter: b, i, u, f, M or m */
    int64_t least;    /* a lower key is a missing value */
    int64_t most;     /* and so is a higher one */
} column_t;

INLINE int block_at(ptrdiff_t start, ptrdiff_t stop) {
    return (int)(stop - start < BLOCK ? stop - start : BLOCK);
}

INLINE int is_missing(const column_t *column, int64_t key) {
    return (key < column->least) | (key > column->most);
}

#define EACH(type, statement)                                 \
    for (int i = 0; i < count; i++) {                         \
        type value;                                           \
        memcpy(&value, raw + i * sizeof(type), sizeof(type)); \
        statement;                                            \
    }

#define COPY_ROWS(size)             \
    for (int i = 0; i < count; i++) \
    memcpy(scratch + i * size, first + (picks ? picks[i] : i) * stride, size)

/* Returns `count` values from row `start`, contiguous and in native byte order.
 * With `picks`, returns the rows at those offsets from `start` instead. */
static const char *fetch(const column_t *column, ptrdiff_t start, int count, const uint16_t *picks,
                         char *scratch) {
    assert(0 <= start && 0 <= count && count <= BLOCK);
    assert(!count || start + (picks ? picks[count - 1] : count - 1) < column->length);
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
#define FLOAT_KEYS(type, magnitude_bits)                 \
    {                                                    \
        type beyond = 0, infinity = (type)column->most;  \
        EACH(type, {                                     \
            type magnitude = value & magnitude_bits;     \
            type sign = value < 0 ? -1 : 0;              \
            beyond |= infinity - magnitude;              \
            keys[i] = (type)((magnitude ^ sign) - sign); \
        })                                               \
        return beyond < 0;                               \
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
        case 'b': EACH(uint8_t, keys[i] = value != 0) return 0;
        default: {
            int64_t not_a_time = 0;
            EACH(int64_t, keys[i] = value; not_a_time |= -(int64_t)(value == INT64_MIN))
            return not_a_time != 0;
        }
    }
}
DEFINE_DISPATCH(decode_keys, (const column_t *column, const char *raw, int count, int64_t *keys),
                (column, raw, count, keys))

/* The inverse of decode_keys: the value's bits, in the low `size` bytes. */
INLINE uint64_t bits_of_key(char kind, int size, int64_t key) {
    const uint64_t bits = (uint64_t)key, sign = UINT64_C(1) << (8 * size - 1);
    if (kind == 'f') return key < 0 ? (0 - bits) | sign : bits;
    return kind == 'b' ? bits != 0 : kind == 'u' && size == 8 ? bits ^ sign : bits;
}

/* For float32 and float64. */
INLINE double float_of_key(int size, int64_t key) {
    const uint64_t bits = bits_of_key('f', size, key);
    const uint32_t narrow_bits = (uint32_t)bits;
    double wide;
    float narrow;
    memcpy(&wide, &bits, sizeof wide);
    memcpy(&narrow, &narrow_bits, sizeof narrow);
    return size == 8 ? wide : narrow;
}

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
        default: EACH(uint8_t, weights[i] = value != 0)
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
