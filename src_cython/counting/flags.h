/* Applies a threshold to a block of keys. */
#ifndef ERM_FLAGS_H
#define ERM_FLAGS_H

#include "common/columns.h"

/* Floats are compared as they are, which spares decoding their keys. */
#define FLAG_FLOATS(type, bits)                                            \
    {                                                                      \
        const type cut = (type)float_of_key(sizeof(type), last_below);     \
        bits nan = 0;                                                      \
        EACH(type, flags[i] = value > cut; nan |= -(bits)(value != value)) \
        missing = nan != 0;                                                \
    }

#define WRITE_LABELS(type)                                           \
    {                                                                \
        type label[2];                                               \
        memcpy(label, pair, sizeof label);                           \
        const type negative = label[0], flip = label[0] ^ label[1];  \
        for (int i = 0; i < count; i++) {                            \
            const type chosen = negative ^ (flip & -(type)flags[i]); \
            memcpy(out + i * sizeof(type), &chosen, sizeof(type));   \
        }                                                            \
    }

/* Writes pair[1], of `size` bytes, for each value whose key is above `last_below`, and pair[0]
 * for the others. Returns whether any value is missing. */
INLINE int label_by_key_loop(const column_t *x, const char *__restrict raw, int count,
                             int64_t last_below, const char *pair, int size, char *__restrict out) {
    uint8_t flags[BLOCK];
    int missing;
    const int is_float = x->kind == 'f' && !is_missing(x, last_below);
    if (is_float && x->size == 8) {
        FLAG_FLOATS(double, int64_t)
    } else if (is_float && x->size == 4) {
        FLAG_FLOATS(float, int32_t)
    } else {
        int64_t keys[BLOCK];
        missing = decode_keys_loop(x, raw, count, keys);
        for (int i = 0; i < count; i++) flags[i] = keys[i] > last_below;
    }
    if (size == 1) WRITE_LABELS(uint8_t)
    if (size == 2) WRITE_LABELS(uint16_t)
    if (size == 4) WRITE_LABELS(uint32_t)
    if (size == 8) WRITE_LABELS(uint64_t)
    return missing;
}
DEFINE_DISPATCH(label_by_key,
                (const column_t *x, const char *raw, int count, int64_t last_below,
                 const char *pair, int size, char *out),
                (x, raw, count, last_below, pair, size, out))

#endif
