/* Errors by cluster, for 64 hypotheses at once. A row's errors are one word, in which hypothesis j
 * has bit j / 8 of byte j % 8. */
#ifndef ERM_CLUSTERS_H
#define ERM_CLUSTERS_H

#include "common/cpu.h"

#define LANES 64
/* A count must fit a byte, and the sum of MAX_RUNS of their squares 32 bits. */
#define MAX_RUN 255
#define MAX_RUNS 65536
#define PACKED_ROWS 4096
#define ROWS_AHEAD 16
#define LOW_BITS UINT64_C(0x0101010101010101)

/* `cap` is 1 for bools, whose bytes may hold more, and otherwise 255. */
INLINE uint8_t differs(uint8_t value, uint8_t label, uint8_t cap) {
    return (uint8_t)((value < cap ? value : cap) == label ? 0 : 0xFF);
}

/* Each of the LANES lines holds one hypothesis. */
INLINE int pack_lines_loop(const uint8_t **lines, const uint8_t *labels, size_t n, uint8_t cap,
                           uint64_t *words) {
    uint8_t planes[8][PACKED_ROWS];
    for (size_t start = 0; start < n; start += PACKED_ROWS) {
        const size_t count = n - start < PACKED_ROWS ? n - start : PACKED_ROWS;
        for (int byte = 0; byte < 8; byte++) {
            const uint8_t *line[8];
            for (int bit = 0; bit < 8; bit++) line[bit] = lines[8 * bit + byte] + start;
            INDEPENDENT
            for (size_t i = 0; i < count; i++) {
                uint8_t bits = 0;
                for (int bit = 0; bit < 8; bit++)
                    bits |= differs(line[bit][i], labels[start + i], cap) & (1 << bit);
                planes[byte][i] = bits;
            }
        }
        uint8_t *out = (uint8_t *)(words + start);
        for (size_t i = 0; i < count; i++)
            for (int byte = 0; byte < 8; byte++) out[8 * i + byte] = planes[byte][i];
    }
    return 0;
}

DEFINE_DISPATCH(pack_lines,
                (const uint8_t **lines, const uint8_t *labels, size_t n, uint8_t cap,
                 uint64_t *words),
                (lines, labels, n, cap, words))

/* The LANES hypotheses of a row are adjacent. */
INLINE int pack_across_loop(const uint8_t *first, ptrdiff_t stride, const uint8_t *labels, size_t n,
                            uint8_t cap, uint64_t *words) {
    uint8_t bits[LANES];
    for (int j = 0; j < LANES; j++) bits[j] = (uint8_t)(1 << j / 8);
    for (size_t i = 0; i < n; i++) {
        const uint8_t *row = first + (ptrdiff_t)i * stride, label = labels[i];
        prefetch((uintptr_t)row + ROWS_AHEAD * stride + LANES - 1);
        prefetch((uintptr_t)row + ROWS_AHEAD * stride);
        /* Folded in halves, which keeps the work in vectors. */
        uint8_t half[LANES / 2];
        uint64_t parts[4];
        for (int j = 0; j < LANES / 2; j++)
            half[j] = (differs(row[j], label, cap) & bits[j]) |
                      (differs(row[LANES / 2 + j], label, cap) & bits[LANES / 2 + j]);
        memcpy(parts, half, sizeof parts);
        words[i] = parts[0] | parts[1] | parts[2] | parts[3];
    }
    return 0;
}

DEFINE_DISPATCH(pack_across,
                (const uint8_t *first, ptrdiff_t stride, const uint8_t *labels, size_t n,
                 uint8_t cap, uint64_t *words),
                (first, stride, labels, n, cap, words))

INLINE void count_run_portable(const uint64_t *words, const uint32_t *rows, int size,
                               uint8_t *counts) {
    uint64_t parts[8] = {0};
    for (int i = 0; i < size; i++)
        for (int bit = 0; bit < 8; bit++) parts[bit] += words[rows[i]] >> bit & LOW_BITS;
    memcpy(counts, parts, LANES);
}

#if HAVE_AVX2
AVX2
INLINE void count_run_avx2(const uint64_t *words, const uint32_t *rows, int size, uint8_t *counts) {
    const __m256i ones = _mm256_set1_epi8(1);
    const __m256i first = _mm256_setr_epi64x(0, 1, 2, 3), last = _mm256_setr_epi64x(4, 5, 6, 7);
    __m256i low = _mm256_setzero_si256(), high = low;
    for (int i = 0; i < size; i++) {
        const __m256i word = _mm256_set1_epi64x((int64_t)words[rows[i]]);
        low = _mm256_add_epi8(low, _mm256_and_si256(_mm256_srlv_epi64(word, first), ones));
        high = _mm256_add_epi8(high, _mm256_and_si256(_mm256_srlv_epi64(word, last), ones));
    }
    _mm256_storeu_si256((__m256i *)counts, low);
    _mm256_storeu_si256((__m256i *)counts + 1, high);
}
#else
#define count_run_avx2 count_run_portable
#endif

/* Each hypothesis's errors in `runs` runs of `size` rows: their sum, and their squares'. */
#define DEFINE_SUM_RUNS(build, target)                                                         \
    target static void sum_runs_##build(const uint64_t *words, const uint32_t *rows, int runs, \
                                        int size, uint32_t *restrict totals,                   \
                                        uint32_t *restrict squares) {                          \
        uint8_t counts[LANES];                                                                 \
        for (int j = 0; j < LANES; j++) totals[j] = squares[j] = 0;                            \
        for (int run = 0; run < runs; run++, rows += size) {                                   \
            count_run_##build(words, rows, size, counts);                                      \
            for (int j = 0; j < LANES; j++) {                                                  \
                totals[j] += counts[j];                                                        \
                squares[j] += (uint16_t)(counts[j] * counts[j]);                               \
            }                                                                                  \
        }                                                                                      \
    }

DEFINE_SUM_RUNS(portable, )
DEFINE_SUM_RUNS(avx2, AVX2)

static void sum_runs(const uint64_t *words, const uint32_t *rows, int runs, int size,
                     uint32_t *totals, uint32_t *squares) {
    (use_avx2() ? sum_runs_avx2 : sum_runs_portable)(words, rows, runs, size, totals, squares);
}

#endif
