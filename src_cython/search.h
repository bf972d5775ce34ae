/* Places a block of keys: in buckets, among sorted edges, or inside a few windows. */
#ifndef ERM_SEARCH_H
#define ERM_SEARCH_H

#include "columns.h"

#define CELLS 4096
#define MAX_ATOMS 16
#define MAX_WINDOWS 4

/* A monotone map from keys to buckets. A key's offset from `low`, less `drop` low bits, picks
 * a cell, which holds its first bucket << 5 | the log2 of its buckets' width. Each atom, a
 * heavily tied key, then splits its bucket in three: below it, itself, and above it. */
typedef struct {
    int64_t low, high, atoms[MAX_ATOMS];
    int drop, cell_bits, n_atoms;
    uint32_t cells[CELLS];
} bucket_map_t;

/* Adds twice each key's bucket to its slot, which holds its class. */
INLINE int add_buckets_loop(const bucket_map_t *map, const int64_t *__restrict keys, int count,
                            uint32_t *__restrict slots) {
    const int64_t low = map->low, high = map->high;
    const int drop = map->drop, cell_bits = map->cell_bits;
    const uint32_t within_cell = (UINT32_C(1) << cell_bits) - 1;
    uint32_t offsets[BLOCK], cells[BLOCK];
    for (int i = 0; i < count; i++) {
        int64_t key = keys[i] < low ? low : keys[i];
        key = key > high ? high : key;
        offsets[i] = (uint32_t)(((uint64_t)key - (uint64_t)low) >> drop);
    }
    for (int i = 0; i < count; i++) cells[i] = map->cells[offsets[i] >> cell_bits];
    for (int i = 0; i < count; i++)
        slots[i] += 2 * ((cells[i] >> 5) + ((offsets[i] & within_cell) >> (cells[i] & 31)));
    for (int a = 0; a < map->n_atoms; a++) {
        const int64_t atom = map->atoms[a];
        for (int i = 0; i < count; i++)
            slots[i] += (uint32_t)(2 * ((int64_t)(keys[i] >= atom) + (int64_t)(keys[i] > atom)));
    }
    return 0;
}
TWINS(add_buckets, (const bucket_map_t *map, const int64_t *keys, int count, uint32_t *slots),
      (map, keys, count, slots))

/* Sets each rank to the number of edges at or below its key. The binary searches advance a
 * level at a time, so that the processor overlaps them and has no branch to mispredict. */
static void rank_keys(const int64_t *__restrict edges, uint32_t n_edges,
                      const int64_t *__restrict keys, int count, uint32_t *__restrict ranks) {
    memset(ranks, 0, count * sizeof *ranks);
    for (uint32_t choices = n_edges + 1; choices > 1; choices -= choices / 2) {
        const uint32_t half = choices / 2;
        const int64_t *middle = edges + half - 1;
        for (int i = 0; i < count; i++) ranks[i] += half & -(uint32_t)(middle[ranks[i]] <= keys[i]);
    }
}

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
AVX2 static int pick_avx2(const windows_t *windows, const int64_t *keys, int count,
                          uint16_t *picks) {
    int picked = 0, from = 0;
    for (; from + 64 <= count; from += 64) {
        uint64_t inside = 0;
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
static int pick(const windows_t *windows, const int64_t *keys, int count, uint16_t *picks) {
#if HAVE_AVX2
    if (use_avx2) return pick_avx2(windows, keys, count, picks);
#endif
    return pick_from(windows, keys, 0, count, picks, 0);
}

#endif
