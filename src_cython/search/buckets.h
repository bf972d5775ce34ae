/* Places a block of keys: in buckets, among sorted edges, or inside a few windows. */
#ifndef ERM_BUCKETS_H
#define ERM_BUCKETS_H

#include "common/columns.h"

#define CELLS 4096
#define MAX_ATOMS 16
#define MAX_WINDOWS 4

/* Where the next block of x and y lies. Loops that compute fetch it a little at a time, so that
 * reading and computing overlap. A step of 0 leaves a column alone. */
typedef struct {
    uintptr_t x, y;
    int x_step, y_step;
} ahead_t;

INLINE void fetch_ahead(ahead_t ahead, int row) {
    prefetch(ahead.x + row * ahead.x_step);
    prefetch(ahead.y + row * ahead.y_step);
}

INLINE int widen_codes_loop(const uint8_t *__restrict codes, int count,
                            uint32_t *__restrict slots) {
    for (int i = 0; i < count; i++) slots[i] = codes[i];
    return 0;
}
DEFINE_DISPATCH(widen_codes, (const uint8_t *codes, int count, uint32_t *slots),
                (codes, count, slots))

/* Reads eight slots before writing any: where a load may not pass an earlier store, as on many
 * cloud hosts, that halves the time. */
static void count_slots(int64_t *rows, const uint32_t *slots, int count) {
    int i = 0;
    for (; i + 8 <= count; i += 8) {
        uint64_t pairs[4];
        for (int j = 0; j < 4; j++) memcpy(pairs + j, slots + i + 2 * j, sizeof *pairs);
        for (int j = 0; j < 4; j++) rows[(uint32_t)pairs[j]]++, rows[pairs[j] >> 32]++;
    }
    for (; i < count; i++) rows[slots[i]]++;
}

/* A monotone map from keys to buckets. A key's offset from `low`, less `drop` low bits, picks
 * a cell, which holds its first bucket << 5 | the log2 of its buckets' width. Each atom, a
 * heavily tied key, then splits its bucket in three: below it, itself, and above it. */
typedef struct {
    int64_t low, high, atoms[MAX_ATOMS];
    int drop, cell_bits, n_atoms;
    uint32_t cells[CELLS];
} bucket_map_t;

static void add_buckets_from(const bucket_map_t *map, const int64_t *keys, int from, int count,
                             uint32_t *slots) {
    const int64_t low = map->low, high = map->high;
    const int drop = map->drop, cell_bits = map->cell_bits;
    const uint32_t within_cell = (UINT32_C(1) << cell_bits) - 1;
    for (int i = from; i < count; i++) {
        const int64_t key = keys[i] < low ? low : keys[i] > high ? high : keys[i];
        const uint32_t offset = (uint32_t)(((uint64_t)key - (uint64_t)low) >> drop);
        const uint32_t cell = map->cells[offset >> cell_bits];
        slots[i] += 2 * ((cell >> 5) + ((offset & within_cell) >> (cell & 31)));
    }
    for (int a = 0; a < map->n_atoms; a++)
        for (int i = from; i < count; i++)
            slots[i] += 2 * ((keys[i] >= map->atoms[a]) + (keys[i] > map->atoms[a]));
}

#if HAVE_AVX2
/* The low halves of eight 64-bit lanes, in order. */
AVX2 INLINE __m256i narrow(__m256i first, __m256i second) {
    __m256 mixed = _mm256_shuffle_ps(_mm256_castsi256_ps(first), _mm256_castsi256_ps(second), 0x88);
    return _mm256_permute4x64_epi64(_mm256_castps_si256(mixed), 0xD8);
}

AVX2 static void add_buckets_avx2(const bucket_map_t *map, const int64_t *keys, int count,
                                  uint32_t *slots, ahead_t ahead) {
    const __m256i low = _mm256_set1_epi64x(map->low), high = _mm256_set1_epi64x(map->high);
    const __m256i drop = _mm256_set1_epi64x(map->drop), bits = _mm256_set1_epi32(map->cell_bits);
    const __m256i within_cell = _mm256_set1_epi32((1 << map->cell_bits) - 1);
    const int n_atoms = map->n_atoms;
    int i = 0;
    for (; i + 8 <= count; i += 8) {
        __m256i key[2], wide[2];
        fetch_ahead(ahead, i);
        for (int h = 0; h < 2; h++) {
            key[h] = _mm256_loadu_si256((const __m256i *)(keys + i + 4 * h));
            wide[h] = _mm256_blendv_epi8(key[h], high, _mm256_cmpgt_epi64(key[h], high));
            wide[h] = _mm256_sub_epi64(wide[h], low);
            wide[h] = _mm256_and_si256(wide[h], _mm256_cmpgt_epi64(key[h], low));
            wide[h] = _mm256_srlv_epi64(wide[h], drop);
        }
        const __m256i offset = narrow(wide[0], wide[1]);
        const __m256i cell =
            _mm256_i32gather_epi32((const int *)map->cells, _mm256_srlv_epi32(offset, bits), 4);
        const __m256i shift = _mm256_and_si256(cell, _mm256_set1_epi32(31));
        __m256i bucket = _mm256_srlv_epi32(_mm256_and_si256(offset, within_cell), shift);
        bucket = _mm256_add_epi32(bucket, _mm256_srli_epi32(cell, 5));
        if (n_atoms) {
            /* One step for each atom, one more above it and one less below: true is -1. */
            wide[0] = wide[1] = _mm256_set1_epi64x(n_atoms);
            for (int a = 0; a < n_atoms; a++) {
                const __m256i atom = _mm256_set1_epi64x(map->atoms[a]);
                for (int h = 0; h < 2; h++) {
                    wide[h] = _mm256_add_epi64(wide[h], _mm256_cmpgt_epi64(atom, key[h]));
                    wide[h] = _mm256_sub_epi64(wide[h], _mm256_cmpgt_epi64(key[h], atom));
                }
            }
            bucket = _mm256_add_epi32(bucket, narrow(wide[0], wide[1]));
        }
        __m256i *slot = (__m256i *)(slots + i);
        bucket = _mm256_add_epi32(bucket, bucket);
        _mm256_storeu_si256(slot, _mm256_add_epi32(_mm256_loadu_si256(slot), bucket));
    }
    add_buckets_from(map, keys, i, count, slots);
}
#endif

/* Adds twice each key's bucket to its slot, which holds its class. */
static void add_buckets(const bucket_map_t *map, const int64_t *keys, int count, uint32_t *slots,
                        ahead_t ahead) {
#if HAVE_AVX2
    if (use_avx2()) {
        add_buckets_avx2(map, keys, count, slots, ahead);
        return;
    }
#endif
    add_buckets_from(map, keys, 0, count, slots);
}

#define RANK_SOME(lanes)                                                                 \
    {                                                                                    \
        const int64_t *found[lanes];                                                     \
        for (int j = 0; j < lanes; j++) found[j] = edges;                                \
        for (size_t left = (size_t)n_edges + 1; left > 1; left -= left / 2)              \
            for (int j = 0; j < lanes; j++) {                                            \
                const int64_t *upper = found[j] + left / 2;                              \
                found[j] = upper[-1] <= keys[start + j] ? upper : found[j];              \
            }                                                                            \
        for (int j = 0; j < lanes; j++) ranks[start + j] = (uint32_t)(found[j] - edges); \
    }

/* Sets each rank to the number of edges at or below its key. Eight binary searches advance
 * together, so that the processor overlaps them and has no branch to mispredict. */
static void rank_keys(const int64_t *__restrict edges, uint32_t n_edges,
                      const int64_t *__restrict keys, int count, uint32_t *__restrict ranks) {
    int start = 0;
    for (; start + 8 <= count; start += 8) RANK_SOME(8)
    for (; start < count; start++) RANK_SOME(1)
}

/* Adds up the rows, and the positives, below `low` and above `high`. */
INLINE int count_outside_loop(int64_t low, int64_t high, const int64_t *__restrict keys,
                              const uint32_t *__restrict classes, int count, int64_t *totals) {
    /* Rows count in the low half of a lane, and positives in the high half. */
    int64_t below = 0, above = 0;
    for (int i = 0; i < count; i++) {
        const int64_t row = (int64_t)classes[i] << 32 | 1;
        below += row & -(int64_t)(keys[i] < low);
        above += row & -(int64_t)(keys[i] > high);
    }
    totals[0] += (uint32_t)below, totals[1] += below >> 32;
    totals[2] += (uint32_t)above, totals[3] += above >> 32;
    return 0;
}
DEFINE_DISPATCH(count_outside,
                (int64_t low, int64_t high, const int64_t *keys, const uint32_t *classes, int count,
                 int64_t *totals),
                (low, high, keys, classes, count, totals))

typedef struct {
    int64_t low[MAX_WINDOWS], high[MAX_WINDOWS];
    int count;
} windows_t;

static int pick_from(const windows_t *windows, const int64_t *keys, int from, int count,
                     uint16_t *picks, int picked) {
    for (int i = from; i < count; i++) {
        int inside = 0;
        for (int w = 0; w < windows->count; w++)
            inside |= (keys[i] >= windows->low[w]) & (keys[i] <= windows->high[w]);
        picks[picked] = (uint16_t)i;
        picked += inside;
    }
    return picked;
}

#if HAVE_AVX2
AVX2 static int pick_avx2(const windows_t *windows, const int64_t *keys, int count, uint16_t *picks,
                          ahead_t ahead) {
    int picked = 0, from = 0;
    for (; from + 64 <= count; from += 64) {
        uint64_t inside = 0;
        for (int i = 0; i < 64; i += 8) prefetch(ahead.x + (from + i) * ahead.x_step);
        if (ahead.y_step == 1) prefetch(ahead.y + from);
        for (int w = 0; w < windows->count; w++) {
            /* One signed comparison does the unsigned test key - low > high - low. */
            const uint64_t low = (uint64_t)windows->low[w], sign = UINT64_C(1) << 63;
            const __m256i origin = _mm256_set1_epi64x(low ^ sign);
            const __m256i width = _mm256_set1_epi64x(((uint64_t)windows->high[w] - low) ^ sign);
            uint64_t outside = 0;
            for (int i = 0; i < 64; i += 4) {
                __m256i four = _mm256_loadu_si256((const __m256i *)(keys + from + i));
                __m256i beyond = _mm256_cmpgt_epi64(_mm256_sub_epi64(four, origin), width);
                outside |= (uint64_t)_mm256_movemask_pd(_mm256_castsi256_pd(beyond)) << i;
            }
            inside |= ~outside;
        }
        for (; inside; inside &= inside - 1)
            picks[picked++] = (uint16_t)(from + __builtin_ctzll(inside));
    }
    return pick_from(windows, keys, from, count, picks, picked);
}
#endif

/* Lists the positions of the keys inside any window, and returns their number. */
static int pick(const windows_t *windows, const int64_t *keys, int count, uint16_t *picks,
                ahead_t ahead) {
#if HAVE_AVX2
    if (use_avx2()) return pick_avx2(windows, keys, count, picks, ahead);
#endif
    return pick_from(windows, keys, 0, count, picks, 0);
}

#endif
