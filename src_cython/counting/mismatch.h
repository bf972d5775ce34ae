/* Counts, or weighs, the entries of a matrix of predictions that differ from the labels.
 *
 * The matrix is `lines` contiguous lines of `length` entries. "Along" means that the examples
 * run along a line, which is one hypothesis; "across" that a line is one example. Counters are
 * as narrow as the entries, so a vector comparison needs no widening. */
#ifndef ERM_MISMATCH_H
#define ERM_MISMATCH_H

#include "common/sums.h"

#define LANES 64   /* bytes compared in a step */
#define BURST 255  /* steps before a byte counter could wrap */
#define TILE 16384 /* bytes of counters that share a pass over the examples */
#define FEW 8      /* a line of fewer hypotheses is too short for a vector */
#define SPAN 512   /* bytes of labels that are repeated at a time for such lines */
#define ABREAST 4  /* hypotheses that share one read of the labels and the mask */

/* Unrolling a step first would keep it from becoming one vector operation. */
#if defined(__GNUC__)
#define KEEP_ROLLED _Pragma("GCC unroll 1")
#else
#define KEEP_ROLLED
#endif

typedef struct {
    const char *data;      /* the first line of predictions */
    const char *labels;    /* one for each example, of the predictions' type */
    const char *mask;      /* NULL for all examples, or else 1 or 0 for each, as wide as an entry */
    ptrdiff_t lines;       /* how many there are */
    ptrdiff_t length;      /* entries in a line */
    ptrdiff_t stride;      /* bytes from one line to the next */
    const double *weights; /* one for each example, or NULL to count */
    int64_t *counts;       /* without weights, each hypothesis's errors are added to these */
    sum_t *sums;           /* and with weights, to these */
    int across;            /* whether a line is one example */
} matrix_t;

#define SMALLER(a, b) ((a) < (b) ? (a) : (b))
#define DIFFERS(a, b) ((a) != (b))
#define TRUTH_DIFFERS(a, b) (((a) == 0) != ((b) == 0))
#define NEVER_IRREGULAR(a) 0
/* Integers from -1 to 14 are too few to be scores. */
#define IRREGULAR_INTEGER(a) (((a) + 1) & ~15)
/* Adding 1.5 times the first power of two that has no fractions rounds to an integer. */
#define IRREGULAR_FLOAT(a) ((a) + 12582912.0f - 12582912.0f != (a))
#define IRREGULAR_DOUBLE(a) ((a) + 6755399441055744.0 - 6755399441055744.0 != (a))

#if HAVE_AVX2
/* As `repeat_labels`, for whole vectors of 16 bytes. Returns the bytes that it has read. */
AVX2 static int repeat_labels_avx2(const char *y, int bytes, int width, const uint8_t *sources,
                                   char *out) {
    int done = 0;
    for (; done + 16 <= bytes; done += 16) {
        const __m128i labels = _mm_loadu_si128((const __m128i *)(y + done));
        for (int j = 0; j < width; j++) {
            const __m128i from = _mm_loadu_si128((const __m128i *)sources + j);
            _mm_storeu_si128((__m128i *)(out + done * width) + j, _mm_shuffle_epi8(labels, from));
        }
    }
    return done;
}
#endif

/* Writes each of `rows` labels `width` times, and may write FEW more at the end. `sources` has the
 * byte that each output of 16 bytes of labels comes from. */
INLINE void repeat_labels(const char *y, const int size, int rows, int width,
                          const uint8_t *sources, char *out) {
    ptrdiff_t i = 0;
#if HAVE_AVX2
    if (use_avx2()) i = repeat_labels_avx2(y, rows * size, width, sources, out) / size;
#endif
    for (; i < rows; i++)
        for (int k = 0; k < FEW; k++) memcpy(out + (i * width + k) * size, y + i * size, size);
}

/* Defines `name`, which returns whether any prediction is irregular. */
#define DEFINE_MISMATCH(name, type, counter, differs, is_odd)                                     \
    INLINE int name##_along(const matrix_t *m, const type *p, const type *y, ptrdiff_t k) {       \
        enum { WIDTH = LANES / sizeof(type) };                                                    \
        const ptrdiff_t n = m->length;                                                            \
        int64_t total = 0;                                                                        \
        counter odd = 0, tail = 0, odds[WIDTH] = {0};                                             \
        ptrdiff_t i = 0;                                                                          \
        while (n - i >= WIDTH) {                                                                  \
            counter lanes[WIDTH] = {0};                                                           \
            uint32_t burst = 0;                                                                   \
            for (ptrdiff_t s = SMALLER((n - i) / WIDTH, BURST); s; s--, i += WIDTH)               \
                KEEP_ROLLED for (int l = 0; l < WIDTH; l++) {                                     \
                    lanes[l] += differs(p[i + l], y[i + l]);                                      \
                    odds[l] |= is_odd(p[i + l]);                                                  \
                }                                                                                 \
            for (int l = 0; l < WIDTH; l++) {                                                     \
                burst += (uint32_t)lanes[l];                                                      \
                odd |= odds[l];                                                                   \
            }                                                                                     \
            total += burst;                                                                       \
        }                                                                                         \
        for (; i < n; i++) {                                                                      \
            tail += differs(p[i], y[i]);                                                          \
            odd |= is_odd(p[i]);                                                                  \
        }                                                                                         \
        m->counts[k] += total + (int64_t)tail;                                                    \
        return odd != 0;                                                                          \
    }                                                                                             \
    INLINE void name##_masked_along(const matrix_t *m, ptrdiff_t k, const int lines) {            \
        enum { WIDTH = LANES / sizeof(type) };                                                    \
        /* The lines lie far apart, so that each goes on in a stream of its own. */               \
        const ptrdiff_t n = m->length, apart = m->lines / ABREAST;                                \
        const ptrdiff_t step = apart * m->stride / (ptrdiff_t)sizeof(type);                       \
        const type *p = (const type *)(m->data + k * m->stride), *y = (const type *)m->labels;    \
        const counter *mask = (const counter *)m->mask;                                           \
        for (int r = 0; n < WIDTH && r < lines; r++)                                              \
            for (ptrdiff_t i = 0; i < n; i++)                                                     \
                m->counts[k + r * apart] += differs(p[r * step + i], y[i]) & mask[i];             \
        for (ptrdiff_t i = 0; n >= WIDTH && i < n;) {                                             \
            counter lanes[ABREAST][WIDTH];                                                        \
            /* The burst opens with the rows that whole steps would leave over. */                \
            const counter spare = (counter)((n - i - 1) % WIDTH + 1);                             \
            KEEP_ROLLED for (counter l = 0; l < WIDTH; l++) for (int r = 0; r < lines; r++)       \
                lanes[r][l] = differs(p[r * step + i + l], y[i + l]) & mask[i + l] & (l < spare); \
            i += spare;                                                                           \
            for (ptrdiff_t s = SMALLER((n - i) / WIDTH, BURST - 1); s; s--, i += WIDTH)           \
                KEEP_ROLLED for (int l = 0; l < WIDTH; l++) for (int r = 0; r < lines; r++)       \
                    lanes[r][l] += differs(p[r * step + i + l], y[i + l]) & mask[i + l];          \
            for (int r = 0; r < lines; r++) {                                                     \
                uint16_t burst = 0;                                                               \
                for (int l = 0; l < WIDTH; l++) burst += (uint16_t)lanes[r][l];                   \
                m->counts[k + r * apart] += burst;                                                \
            }                                                                                     \
        }                                                                                         \
    }                                                                                             \
    INLINE int name##_weigh_along(const matrix_t *m, const type *p, const type *y, ptrdiff_t k) { \
        counter odd = 0;                                                                          \
        for (ptrdiff_t start = 0; start < m->length; start += 256) {                              \
            const int count = (int)SMALLER(m->length - start, 256);                               \
            double terms[256 + 8], lanes[8] = {0}, burst = 0;                                     \
            for (int i = 0; i < count; i++) {                                                     \
                terms[i] = m->weights[start + i] * (int)differs(p[start + i], y[start + i]);      \
                odd |= is_odd(p[start + i]);                                                      \
            }                                                                                     \
            memset(terms + count, 0, 8 * sizeof(double));                                         \
            for (int i = 0; i < count; i += 8)                                                    \
                for (int l = 0; l < 8; l++) lanes[l] += terms[i + l];                             \
            for (int l = 0; l < 8; l++) burst += lanes[l];                                        \
            sum_add(m->sums + k, burst);                                                          \
        }                                                                                         \
        return odd != 0;                                                                          \
    }                                                                                             \
    INLINE int name##_across(const matrix_t *m, ptrdiff_t first, int width, ptrdiff_t start) {    \
        const ptrdiff_t stop = SMALLER(start + BURST, m->lines);                                  \
        union {                                                                                   \
            counter counts[TILE / sizeof(counter)];                                               \
            double weights[TILE / 8];                                                             \
        } burst;                                                                                  \
        counter odd = 0;                                                                          \
        memset(&burst, 0, width * (m->weights ? sizeof(double) : sizeof(counter)));               \
        for (ptrdiff_t i = start; i < stop; i++) {                                                \
            if (m->mask && !((const counter *)m->mask)[i]) continue;                              \
            const type *__restrict p = (const type *)(m->data + i * m->stride) + first;           \
            const type label = ((const type *)m->labels)[i];                                      \
            if (m->weights) {                                                                     \
                const double weight = m->weights[i];                                              \
                for (int k = 0; k < width; k++) {                                                 \
                    burst.weights[k] += weight * (int)differs(p[k], label);                       \
                    odd |= is_odd(p[k]);                                                          \
                }                                                                                 \
            } else                                                                                \
                for (int k = 0; k < width; k++) {                                                 \
                    burst.counts[k] += differs(p[k], label);                                      \
                    odd |= is_odd(p[k]);                                                          \
                }                                                                                 \
        }                                                                                         \
        if (m->weights)                                                                           \
            for (int k = 0; k < width; k++) sum_add(m->sums + first + k, burst.weights[k]);       \
        else                                                                                      \
            for (int k = 0; k < width; k++) m->counts[first + k] += (int64_t)burst.counts[k];     \
        return odd != 0;                                                                          \
    }                                                                                             \
    /* Short lines that follow one another are compared as one, with each label repeated. */      \
    INLINE int name##_across_few(const matrix_t *m, ptrdiff_t start) {                            \
        enum { ROWS = SPAN / sizeof(type) };                                                      \
        const int width = (int)m->length;                                                         \
        const ptrdiff_t stop = SMALLER(start + BURST * ROWS, m->lines);                           \
        type repeated[(ROWS + 1) * FEW];                                                          \
        counter lanes[ROWS * FEW], odd = 0;                                                       \
        const int used = (int)SMALLER(stop - start, ROWS) * width;                                \
        uint8_t sources[16 * FEW];                                                                \
        for (size_t b = 0; b < 16u * width; b++)                                                  \
            sources[b] = (uint8_t)(b / sizeof(type) / width * sizeof(type) + b % sizeof(type));   \
        memset(lanes, 0, used * sizeof(counter));                                                 \
        for (; start < stop; start += ROWS) {                                                     \
            const int rows = (int)SMALLER(stop - start, ROWS);                                    \
            const type *p = (const type *)m->data + start * width;                                \
            const type *y = (const type *)m->labels + start;                                      \
            repeat_labels((const char *)y, sizeof(type), rows, width, sources, (char *)repeated); \
            for (int j = 0; j < rows * width; j++) {                                              \
                lanes[j] += differs(p[j], repeated[j]);                                           \
                odd |= is_odd(p[j]);                                                              \
            }                                                                                     \
        }                                                                                         \
        for (int k = 0; k < width; k++)                                                           \
            for (int j = k; j < used; j += width) m->counts[k] += (int64_t)lanes[j];              \
        return odd != 0;                                                                          \
    }                                                                                             \
    INLINE int name##_loop(const matrix_t *m) {                                                   \
        const int tile = TILE / (m->weights ? sizeof(double) : sizeof(counter));                  \
        int odd = 0;                                                                              \
        if (m->across && m->length < FEW && !m->weights && !m->mask)                              \
            for (ptrdiff_t start = 0; start < m->lines; start += BURST * (SPAN / sizeof(type)))   \
                odd |= name##_across_few(m, start);                                               \
        else if (m->across)                                                                       \
            for (ptrdiff_t start = 0; start < m->lines; start += BURST)                           \
                for (ptrdiff_t k = 0; k < m->length; k += tile)                                   \
                    odd |= name##_across(m, k, (int)SMALLER(m->length - k, tile), start);         \
        else if (m->mask) {                                                                       \
            const ptrdiff_t apart = m->lines / ABREAST;                                           \
            for (ptrdiff_t k = 0; k < apart; k++) name##_masked_along(m, k, ABREAST);             \
            for (ptrdiff_t k = apart * ABREAST; k < m->lines; k++) name##_masked_along(m, k, 1);  \
        } else                                                                                    \
            for (ptrdiff_t k = 0; k < m->lines; k++) {                                            \
                const type *p = (const type *)(m->data + k * m->stride);                          \
                const type *y = (const type *)m->labels;                                          \
                odd |= m->weights ? name##_weigh_along(m, p, y, k) : name##_along(m, p, y, k);    \
            }                                                                                     \
        return odd;                                                                               \
    }                                                                                             \
    DEFINE_DISPATCH(name, (const matrix_t *m), (m))

DEFINE_MISMATCH(mismatch_bool, uint8_t, uint8_t, TRUTH_DIFFERS, NEVER_IRREGULAR)
DEFINE_MISMATCH(mismatch_8, uint8_t, uint8_t, DIFFERS, IRREGULAR_INTEGER)
DEFINE_MISMATCH(mismatch_16, uint16_t, uint16_t, DIFFERS, IRREGULAR_INTEGER)
DEFINE_MISMATCH(mismatch_32, uint32_t, uint32_t, DIFFERS, IRREGULAR_INTEGER)
DEFINE_MISMATCH(mismatch_64, uint64_t, uint64_t, DIFFERS, IRREGULAR_INTEGER)
DEFINE_MISMATCH(mismatch_float, float, uint32_t, DIFFERS, IRREGULAR_FLOAT)
DEFINE_MISMATCH(mismatch_double, double, uint64_t, DIFFERS, IRREGULAR_DOUBLE)

#endif
