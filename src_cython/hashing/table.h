/* A hash table from int64 keys to uint32 codes, one cache line a bucket.
 *
 * A full bucket overflows into the next, wrapping within its group. Threads that own
 * different groups can therefore fill one table without locks. */
#ifndef ERM_HASHING_H
#define ERM_HASHING_H

#include "common/columns.h"

#define WAYS 5
#define GROUP 256
#define AHEAD 32

typedef struct {
    int64_t keys[WAYS];
    uint32_t codes[WAYS]; /* 0 in an empty place */
    uint32_t filled;
} bucket_t;

typedef struct {
    bucket_t *buckets;
    uint64_t size, seed; /* size: a power of two below GROUP, or a multiple of GROUP */
} table_t;

/* A bijection in which every input bit reaches the high output bits. */
INLINE uint64_t scramble(uint64_t bits) {
    bits = (bits ^ bits >> 32) * UINT64_C(0x9E3779B97F4A7C15);
    return (bits ^ bits >> 29) * UINT64_C(0xBF58476D1CE4E5B9);
}

INLINE uint32_t home_of(const table_t *table, int64_t key) {
    return (uint32_t)((scramble((uint64_t)key + table->seed) >> 32) * table->size >> 32);
}

INLINE uint32_t next_of(const table_t *table, uint32_t place) {
    const uint32_t wrap = (uint32_t)(table->size < GROUP ? table->size : GROUP) - 1;
    return (place & ~wrap) | ((place + 1) & wrap);
}

/* The key's code, or 0. No branch depends on whether the key is there. */
INLINE uint32_t code_in(const bucket_t *bucket, int64_t key) {
    uint32_t code = 0;
    for (int w = 0; w < WAYS; w++) code |= bucket->codes[w] & -(uint32_t)(bucket->keys[w] == key);
    return code;
}

static void table_find(const table_t *table, const int64_t *keys, int count, uint32_t *codes) {
    uint32_t homes[BLOCK + AHEAD] = {0};
    for (int i = 0; i < count; i++) homes[i] = home_of(table, keys[i]);
    for (int i = 0; i < AHEAD; i++) prefetch(table->buckets + homes[i]);
    for (int i = 0; i < count; i++) {
        uint32_t place = homes[i];
        prefetch(table->buckets + homes[i + AHEAD]);
        uint32_t code = code_in(table->buckets + place, keys[i]);
        for (int step = 1; (table->buckets[place].filled == WAYS) & !code && step < GROUP; step++) {
            place = next_of(table, place);
            code = code_in(table->buckets + place, keys[i]);
        }
        codes[i] = code;
    }
}

typedef struct {
    int64_t added, conflicts, refused;
} insertions_t;

/* Inserts the keys whose homes lie in [first, stop). A key keeps its first code. */
static void table_insert(const table_t *table, const int64_t *keys, const uint32_t *codes,
                         int count, uint32_t first, uint32_t stop, insertions_t *tally) {
    uint32_t homes[BLOCK + AHEAD] = {0};
    uint16_t rows[BLOCK];
    int owned = 0, added = 0, conflicts = 0;
    for (int i = 0; i < count; i++) homes[i] = home_of(table, keys[i]);
    for (int i = 0; i < count; i++) {
        const uint32_t home = homes[i];
        homes[owned] = home;
        rows[owned] = (uint16_t)i;
        owned += home - first < stop - first;
    }
    for (int j = 0; j < AHEAD && j < owned; j++) prefetch(table->buckets + homes[j]);
    for (int j = 0; j < owned; j++) {
        const int64_t key = keys[rows[j]];
        const uint32_t code = codes[rows[j]];
        uint32_t place = homes[j];
        int step = 0;
        prefetch(table->buckets + homes[j + AHEAD]);
        for (; step < GROUP; step++, place = next_of(table, place)) {
            bucket_t *bucket = table->buckets + place;
            const uint32_t known = code_in(bucket, key), filled = bucket->filled;
            if (known) {
                conflicts += known != code;
                break;
            }
            if (filled < WAYS) {
                bucket->keys[filled] = key;
                bucket->codes[filled] = code;
                bucket->filled = filled + 1;
                added++;
                break;
            }
        }
        tally->refused += step == GROUP;
    }
    tally->added += added;
    tally->conflicts += conflicts;
}

#endif
