/* Errors by cluster, for many hypotheses at once.
 *
 * Where each hypothesis is a line, 64 are packed: a row's errors are one word, in which hypothesis
 * j has bit j / 8 of byte j % 8. Where a row's hypotheses are adjacent, they are read in place. */
#ifndef ERM_CLUSTERS_H
#define ERM_CLUSTERS_H

#include "common/cpu.h"

#define LANES 64
/* The adjacent hypotheses that share a pass, whose counts and sums stay in the first cache. */
#define MAX_ACROSS 1024
/* A count must fit a byte, and the sum of MAX_RUNS of their squares 32 bits. */
#define MAX_RUN 255
#define MAX_RUNS 65536
#define PACKED_ROWS 4096
#define ROWS_AHEAD 16
#define LOW_BITS UINT64_C(0x0101010101010101)

typedef struct {
    const uint64_t *words; /* the packed errors, or NULL to read the rest */
    const uint8_t *first;  /* the first row's predictions */
    const uint8_t *labels; /* one for each row */
    ptrdiff_t stride;      /* bytes from one row to the next */
    ptrdiff_t n;           /* rows */
    int width;             /* hypotheses: at most LANES if packed, or else MAX_ACROSS */
    uint8_t cap;           /* as for `differs` */
} errors_t;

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

INLINE void add_counts(const uint8_t *restrict counts, uint32_t *restrict totals,
                       uint32_t *restrict squares) {
    for (int j = 0; j < LANES; j++) {
        totals[j] += counts[j];
        squares[j] += (uint16_t)(counts[j] * counts[j]);
    }
}

#define DEFINE_SUM_PACKED(build, target)                                                         \
    target static void sum_packed_##build(const uint64_t *words, const uint32_t *rows, int runs, \
                                          int size, uint32_t *restrict totals,                   \
                                          uint32_t *restrict squares) {                          \
        uint8_t counts[LANES];                                                                   \
        for (int j = 0; j < LANES; j++) totals[j] = squares[j] = 0;                              \
        for (int run = 0; run < runs; run++, rows += size) {                                     \
            count_run_##build(words, rows, size, counts);                                        \
            add_counts(counts, totals, squares);                                                 \
        }                                                                                        \
    }

DEFINE_SUM_PACKED(portable, )
DEFINE_SUM_PACKED(avx2, AVX2)

INLINE int sum_across_loop(const errors_t *errors, const uint32_t *rows, int runs, int size,
                           uint32_t *restrict totals, uint32_t *restrict squares) {
    const errors_t e = *errors;
    const int padded = (e.width + LANES - 1) / LANES * LANES;
    const int ahead = padded > 4 * LANES ? ROWS_AHEAD / 4 : ROWS_AHEAD;
    /* Spare lanes read on into the next rows. The last rows have too few, and so are copied. */
    const ptrdiff_t last_whole = (e.n - 1) * e.stride - (padded - e.width);
    uint8_t counts[MAX_ACROSS], copy[MAX_ACROSS];
    memset(totals, 0, padded * sizeof *totals);
    memset(squares, 0, padded * sizeof *squares);
    memset(counts, size, padded);
    for (int run = 0; run < runs; run++) {
        for (int i = 0; i < size; i++, rows++) {
            const ptrdiff_t offset = rows[0] * e.stride;
            const uint8_t *row = e.first + offset, label = e.labels[rows[0]];
            const uint8_t *later = e.first + rows[ahead] * e.stride;
            if (offset > last_whole) {
                memset(copy, 0, padded);
                row = memcpy(copy, row, e.width);
            }
            for (ptrdiff_t start = 0; start < padded; start += LANES) {
                prefetch((uintptr_t)later + start);
                /* A count starts at `size`, and a match takes one away. */
                INDEPENDENT
                for (ptrdiff_t j = 0; j < LANES; j++)
                    counts[start + j] += (uint8_t)~differs(row[start + j], label, e.cap);
            }
            prefetch((uintptr_t)later + padded - 1);
        }
        for (int start = 0; start < padded; start += LANES) {
            add_counts(counts + start, totals + start, squares + start);
            memset(counts + start, size, LANES);
        }
    }
    return 0;
}

DEFINE_DISPATCH(sum_across,
                (const errors_t *errors, const uint32_t *rows, int runs, int size,
                 uint32_t *restrict totals, uint32_t *restrict squares),
                (errors, rows, runs, size, totals, squares))

/* Each hypothesis's errors in `runs` runs of `size` rows: their sum, and their squares'. It may
 * look at ROWS_AHEAD more of `rows`. */
static void sum_runs(const errors_t *errors, const uint32_t *rows, int runs, int size,
                     uint32_t *totals, uint32_t *squares) {
    if (!errors->words)
        sum_across(errors, rows, runs, size, totals, squares);
    else if (use_avx2())
        sum_packed_avx2(errors->words, rows, runs, size, totals, squares);
    else
        sum_packed_portable(errors->words, rows, runs, size, totals, squares);
}

#endif
