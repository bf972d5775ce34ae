/* Sorts items by their keys. */
#ifndef ERM_KEY_SORT_H
#define ERM_KEY_SORT_H

#include "common/cpu.h"

#define FEW_ITEMS 16
#define DIGIT_BITS 9

typedef struct {
    int64_t key;
    uint32_t item;
} keyed_t;

/* Leaves each item within FEW_ITEMS of its place. A level narrows the range of keys by 5 bits
 * or more, so there are at most 13. */
static void spread_by_key(keyed_t *items, keyed_t *spare, size_t count) {
    int64_t least = INT64_MAX, most = INT64_MIN;
    for (size_t i = 0; i < count; i++) {
        least = items[i].key < least ? items[i].key : least;
        most = items[i].key > most ? items[i].key : most;
    }
    const uint64_t span = (uint64_t)most - (uint64_t)least;
    if (!span) return;
    const int bits = bit_length(count) < DIGIT_BITS ? bit_length(count) : DIGIT_BITS;
    const int shift = bit_length(span) > bits ? bit_length(span) - bits : 0;
    const size_t digits = (size_t)(span >> shift) + 1;
    uint32_t ends[(1 << DIGIT_BITS) + 1];
    memset(ends, 0, (digits + 1) * sizeof *ends);
    for (size_t i = 0; i < count; i++) ends[(((uint64_t)items[i].key - least) >> shift) + 1]++;
    for (size_t digit = 1; digit < digits; digit++) ends[digit] += ends[digit - 1];
    for (size_t i = 0; i < count; i++)
        spare[ends[((uint64_t)items[i].key - least) >> shift]++] = items[i];
    memcpy(items, spare, count * sizeof *items);
    for (size_t digit = 0, start = 0; shift && digit < digits; start = ends[digit++])
        if (ends[digit] - start > FEW_ITEMS)
            spread_by_key(items + start, spare, ends[digit] - start);
}

/* `spare` has room for as many items. */
static void sort_by_key(keyed_t *items, keyed_t *spare, size_t count) {
    if (count > FEW_ITEMS) spread_by_key(items, spare, count);
    for (size_t i = 1; i < count; i++) {
        const keyed_t item = items[i];
        size_t place = i;
        for (; place && items[place - 1].key > item.key; place--) items[place] = items[place - 1];
        items[place] = item;
    }
}

#endif
