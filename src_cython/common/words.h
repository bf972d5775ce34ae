/* Compares two columns of Arrow strings, row by row, where they lie.
 *
 * The processor cannot guess which rows agree, so no branch depends on it. A first sweep
 * over a run of rows compares their lengths and first bytes. If some are longer than that, those
 * that still agree are listed, and then compared in full. */
#ifndef ERM_WORDS_H
#define ERM_WORDS_H

#include "common/text.h"

/* The rows of a chunk from `row` on. */
typedef struct {
    const arrow_array_t *chunk;
    int64_t row;
    int layout;
} words_t;

enum { WORD_RUN = 512, MAX_HEAD = 32 };

INLINE uint64_t word_at(const char *bytes) {
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

INLINE int bytes_differ(const char *p, const char *q, int64_t length) {
    if (length < 8 || length > 32) return length && memcmp(p, q, length);
    /* Four words, which may overlap, cover the string. */
    const int64_t last = length - 8, second = last < 8 ? last : 8, third = last < 16 ? last : 16;
    return ((word_at(p) ^ word_at(q)) | (word_at(p + second) ^ word_at(q + second)) |
            (word_at(p + third) ^ word_at(q + third)) | (word_at(p + last) ^ word_at(q + last))) !=
           0;
}

/* Whether the first `length` bytes differ, or the first 16 if fewer. All 16 must be readable. */
INLINE int head_differs_portable(const char *p, const char *q, int64_t length) {
    static const uint8_t ones[32] = {255, 255, 255, 255, 255, 255, 255, 255,
                                     255, 255, 255, 255, 255, 255, 255, 255};
    const char *mask = (const char *)ones + 16 - (length < 16 ? length : 16);
    return (((word_at(p) ^ word_at(q)) & word_at(mask)) |
            ((word_at(p + 8) ^ word_at(q + 8)) & word_at(mask + 8))) != 0;
}

#if HAVE_AVX2
/* The same, with 32 for 16. */
AVX2 INLINE int head_differs_avx2(const char *p, const char *q, int64_t length) {
    const __m256i same = _mm256_cmpeq_epi8(_mm256_loadu_si256((const __m256i *)p),
                                           _mm256_loadu_si256((const __m256i *)q));
    return _bzhi_u32(~(uint32_t)_mm256_movemask_epi8(same), length < 32 ? length : 32) != 0;
}
#else
#define head_differs_avx2 head_differs_portable
#endif

/* The first sweep of two columns with offsets. Returns the greatest length in `a`. */
#define DEFINE_HEADS(name, target, offset_t, head_differs)                                   \
    target static int64_t name(words_t a, words_t b, int count, int8_t *__restrict wrong) {  \
        const offset_t *p = (const offset_t *)a.chunk->buffers[1] + a.chunk->offset + a.row; \
        const offset_t *q = (const offset_t *)b.chunk->buffers[1] + b.chunk->offset + b.row; \
        const char *left = (const char *)a.chunk->buffers[2];                                \
        const char *right = (const char *)b.chunk->buffers[2];                               \
        offset_t longest = 0;                                                                \
        for (int i = 0; i < count; i++) {                                                    \
            const offset_t length = p[i + 1] - p[i];                                         \
            wrong[i] = length != q[i + 1] - q[i];                                            \
            longest = length > longest ? length : longest;                                   \
        }                                                                                    \
        for (int i = 0; i < count; i++)                                                      \
            wrong[i] |= head_differs(left + p[i], right + q[i], p[i + 1] - p[i]);            \
        return longest;                                                                      \
    }

DEFINE_HEADS(heads_32_portable, , int32_t, head_differs_portable)
DEFINE_HEADS(heads_64_portable, , int64_t, head_differs_portable)
DEFINE_HEADS(heads_32_avx2, AVX2, int32_t, head_differs_avx2)
DEFINE_HEADS(heads_64_avx2, AVX2, int64_t, head_differs_avx2)

INLINE const char *view_at(words_t words, int i) {
    const int64_t row = words.chunk->offset + words.row + i;
    return (const char *)words.chunk->buffers[1] + row * VIEW_BYTES;
}

INLINE const char *long_string(const void *const *buffers, const char *view) {
    int32_t place[2]; /* a buffer and an offset */
    memcpy(place, view + 8, sizeof place);
    return (const char *)buffers[2 + place[0]] + place[1];
}

INLINE uint32_t length_in(const char *view) {
    uint32_t length;
    memcpy(&length, view, sizeof length);
    return length;
}

/* A short string lies in its view, padded with zeros. Returns whether all of `a`'s are short. */
INLINE int short_views_loop(words_t a, words_t b, int count, int8_t *__restrict wrong) {
    const char *p = view_at(a, 0), *q = view_at(b, 0);
    uint32_t longest = 0;
    for (int i = 0; i < count; i++, p += VIEW_BYTES, q += VIEW_BYTES) {
        wrong[i] = ((word_at(p) ^ word_at(q)) | (word_at(p + 8) ^ word_at(q + 8))) != 0;
        longest = length_in(p) > longest ? length_in(p) : longest;
    }
    return longest <= INLINE_BYTES;
}
DEFINE_DISPATCH(short_views, (words_t a, words_t b, int n, int8_t *wrong), (a, b, n, wrong))

/* Views of any length. Returns whether any long strings had to be compared. */
static int compare_views(words_t a, words_t b, int count, int8_t *__restrict wrong) {
    const char *p = view_at(a, 0), *q = view_at(b, 0);
    const void *const *left = a.chunk->buffers, *const *right = b.chunk->buffers;
    const int has_nulls = a.chunk->null_count || b.chunk->null_count;
    int rows[WORD_RUN], n_rows = 0;
    for (int i = 0; i < count; i++) {
        const char *first = p + i * VIEW_BYTES, *second = q + i * VIEW_BYTES;
        const int starts_alike = word_at(first) == word_at(second);
        wrong[i] = !(starts_alike & (word_at(first + 8) == word_at(second + 8)));
        prefetch(first + WORD_RUN * VIEW_BYTES);
        rows[n_rows] = i;
        n_rows += starts_alike & (length_in(first) > INLINE_BYTES);
    }
    for (int k = 0; k < n_rows; k++) {
        const int i = rows[k];
        if (has_nulls && (is_null(a.chunk, a.row + i) || is_null(b.chunk, b.row + i))) continue;
        const char *first = p + i * VIEW_BYTES, *second = q + i * VIEW_BYTES;
        const char *text = long_string(left, first);
        prefetch(text + 1024); /* strings are usually stored in the order of their rows */
        wrong[i] = bytes_differ(text, long_string(right, second), length_in(first));
    }
    return n_rows > 0;
}

INLINE int64_t length_at(words_t words, const int layout, int i) {
    if (layout != VIEWS) return text_at(words.chunk, layout, words.row + i).length;
    /* The view of a null may point anywhere, so only its length is read. */
    return length_in(view_at(words, i));
}

/* Compares in full the strings longer than `head` that agree so far, as their lengths do. */
INLINE void compare_rest(words_t a, words_t b, const int a_layout, const int b_layout, int count,
                         int64_t head, int8_t *__restrict wrong) {
    const arrow_array_t left = *a.chunk, right = *b.chunk;
    int rows[WORD_RUN], n_rows = 0;
    for (int i = 0; i < count; i++) {
        rows[n_rows] = i;
        n_rows += !wrong[i] & (length_at(a, a_layout, i) > head);
    }
    for (int k = 0; k < n_rows; k++) {
        const int i = rows[k];
        if (is_null(&left, a.row + i) || is_null(&right, b.row + i)) continue;
        const text_t p = text_at(&left, a_layout, a.row + i);
        const text_t q = text_at(&right, b_layout, b.row + i);
        wrong[i] = bytes_differ(p.bytes, q.bytes, p.length);
    }
}

/* Whether a whole head can be read from the start of each of these strings. */
INLINE int has_room(words_t words, int count) {
    const text_t last = text_at(words.chunk, words.layout, words.chunk->length - 1);
    const text_t text = text_at(words.chunk, words.layout, words.row + count - 1);
    return last.bytes + last.length - text.bytes >= MAX_HEAD;
}

/* Any layouts but two of views. */
INLINE void compare_run(words_t a, words_t b, int count, int8_t *wrong) {
    const int head = use_avx2() ? 32 : 16;
    if (a.layout != b.layout || !has_room(a, count) || !has_room(b, count)) {
        for (int i = 0; i < count; i++)
            wrong[i] = length_at(a, a.layout, i) != length_at(b, b.layout, i);
        compare_rest(a, b, a.layout, b.layout, count, 0, wrong);
    } else if (a.layout == OFFSETS_32) {
        if ((head == 32 ? heads_32_avx2 : heads_32_portable)(a, b, count, wrong) > head)
            compare_rest(a, b, OFFSETS_32, OFFSETS_32, count, head, wrong);
    } else if ((head == 32 ? heads_64_avx2 : heads_64_portable)(a, b, count, wrong) > head)
        compare_rest(a, b, OFFSETS_64, OFFSETS_64, count, head, wrong);
}

/* Sets `wrong` to 1 where the strings differ and 0 where they agree, or -1 where `a` has a null.
 * Where only `b` has one, it is 0 or 1. Returns whether `a` has a null. */
static int differ_words(words_t a, words_t b, int64_t length, int8_t *wrong) {
    int nulls = 0, were_long = 0;
    for (int64_t done = 0; done < length; done += WORD_RUN, a.row += WORD_RUN, b.row += WORD_RUN) {
        const int count = length - done < WORD_RUN ? (int)(length - done) : WORD_RUN;
        if (a.layout != VIEWS || b.layout != VIEWS)
            compare_run(a, b, count, wrong + done);
        else if (were_long || !short_views(a, b, count, wrong + done))
            were_long = compare_views(a, b, count, wrong + done);
        for (int i = 0; a.chunk->null_count && i < count; i++) {
            const int null = is_null(a.chunk, a.row + i);
            wrong[done + i] |= (int8_t)-null;
            nulls |= null;
        }
    }
    return nulls;
}

#endif
