/* The vector loops of the memorizer's table: hashing keys, looking in their homes, answering.
 */
#ifndef ERM_TABLE_H
#define ERM_TABLE_H

#include "common/cpu.h"

#define WAYS 5    /* keys in a bucket, which then fills a cache line */
#define SPILLED 8 /* a bit above any number of keys in a bucket */
#define AHEAD 32  /* keys between asking for a bucket and reading it */
#define STIR 0x9E3779B1u

typedef struct {
    int64_t keys[WAYS];   /* in the order in which they came */
    uint32_t codes[WAYS]; /* of those keys; 0 in an empty place */
    uint32_t filled; /* places in use, plus SPILLED once a key has gone on to the next bucket */
} bucket_t;

typedef struct {
    bucket_t *buckets;   /* each on a cache line */
    uint32_t size;       /* in buckets */
    uint32_t factors[2]; /* random and odd, for a key's low and high half */
} table_t;

/* Only 32-bit factors are used, since AVX2 has no wider product. */
static void homes_portable(const table_t *t, const int64_t *keys, int count, bucket_t **homes) {
    for (int i = 0; i < count; i++) {
        const uint64_t key = (uint64_t)keys[i];
        const uint64_t sum = (key & UINT32_MAX) * t->factors[0] + (key >> 32) * t->factors[1];
        const uint32_t hash = (uint32_t)(sum ^ sum >> 32) * STIR;
        homes[i] = t->buckets + ((uint64_t)hash * t->size >> 32);
    }
}

/* A key's code, or 0. No branch depends on whether the key is there. */
INLINE uint32_t code_in(const bucket_t *bucket, int64_t key) {
    uint32_t code = 0;
    for (int way = 0; way < WAYS; way++) code |= bucket->codes[way] & -(bucket->keys[way] == key);
    return code;
}

#define LOOK_IN_HOMES(code_of)                                                   \
    int n_unsure = 0;                                                            \
    for (int i = 0; i < AHEAD; i++) prefetch(homes[i]);                          \
    for (ptrdiff_t i = 0; i < count; i++) {                                      \
        const uint32_t code = code_of(homes[i], keys[i]);                        \
        prefetch(homes[i + AHEAD]);                                              \
        if (code < homes[i]->filled / SPILLED) unsure[n_unsure++] = (uint16_t)i; \
        codes[i] = code;                                                         \
    }                                                                            \
    return n_unsure;

#if HAVE_AVX2
AVX2 static void homes_avx2(const table_t *t, const int64_t *keys, int count, bucket_t **homes) {
    const __m256i low = _mm256_set1_epi64x(t->factors[0]), high = _mm256_set1_epi64x(t->factors[1]);
    const __m256i stir = _mm256_set1_epi64x(STIR), size = _mm256_set1_epi64x(t->size);
    const __m256i buckets = _mm256_set1_epi64x((intptr_t)t->buckets);
    int i = 0;
    for (; i + 4 <= count; i += 4) {
        const __m256i key = _mm256_loadu_si256((const __m256i *)(keys + i));
        const __m256i sum = _mm256_add_epi64(_mm256_mul_epu32(key, low),
                                             _mm256_mul_epu32(_mm256_srli_epi64(key, 32), high));
        const __m256i folded = _mm256_xor_si256(sum, _mm256_srli_epi64(sum, 32));
        const __m256i scaled = _mm256_mul_epu32(_mm256_mul_epu32(folded, stir), size);
        const __m256i offset = _mm256_slli_epi64(_mm256_srli_epi64(scaled, 32), 6);
        _mm256_storeu_si256((__m256i *)(homes + i), _mm256_add_epi64(buckets, offset));
    }
    homes_portable(t, keys + i, count - i, homes + i);
}

/* The first match is the right one, since empty places come last. */
AVX2 INLINE uint32_t code_in_avx2(const bucket_t *bucket, int64_t key) {
    const __m256i wanted = _mm256_set1_epi64x(key);
    const __m256i first = _mm256_loadu_si256((const __m256i *)bucket->keys);
    const unsigned matches = _mm256_movemask_pd((__m256d)_mm256_cmpeq_epi64(first, wanted));
    const unsigned way = _tzcnt_u32(matches | 1 << (WAYS - 1));
    return bucket->codes[way] & -(bucket->keys[way] == key);
}

AVX2 static int look_in_homes_avx2(const int64_t *keys, bucket_t *const *homes, int count,
                                   uint32_t *codes, uint16_t *unsure) {
    LOOK_IN_HOMES(code_in_avx2)
}
#endif

/* Each key's first bucket, and then AHEAD more, so that prefetching needs no test. */
static void find_homes(const table_t *t, const int64_t *keys, int count, bucket_t **homes) {
    for (int i = 0; i < AHEAD; i++) homes[count + i] = t->buckets;
#if HAVE_AVX2
    if (use_avx2()) {
        homes_avx2(t, keys, count, homes);
        return;
    }
#endif
    homes_portable(t, keys, count, homes);
}

/* Sets each key's code, or 0. Lists the keys that may lie further on, and returns their number. */
static int look_in_homes(const int64_t *keys, bucket_t *const *homes, int count, uint32_t *codes,
                         uint16_t *unsure) {
#if HAVE_AVX2
    if (use_avx2()) return look_in_homes_avx2(keys, homes, count, codes, unsure);
#endif
    LOOK_IN_HOMES(code_in)
}

/* Two classes and a default are chosen among, which a vector can do. */
#define ANSWER(type)                                                                       \
    {                                                                                      \
        const type *const answers = (const type *)given;                                   \
        const type unseen = answers[0], first = answers[last > 0], second = answers[last]; \
        type *__restrict const written = (type *)out;                                      \
        if (last <= 2)                                                                     \
            for (int i = 0; i < count; i++)                                                \
                written[i] = codes[i] == 0 ? unseen : codes[i] == 1 ? first : second;      \
        else                                                                               \
            for (int i = 0; i < count; i++)                                                \
                written[i] = answers[codes[i] < last ? codes[i] : last];                   \
    }

/* Writes each code's answer, of `size` bytes. A code past the `last` counts as that. */
INLINE int write_answers_loop(const uint32_t *__restrict codes, int count, const char *given,
                              int size, uint32_t last, char *out) {
    if (size == 1) ANSWER(uint8_t)
    if (size == 2) ANSWER(uint16_t)
    if (size == 4) ANSWER(uint32_t)
    if (size == 8) ANSWER(uint64_t)
    return 0;
}
DEFINE_DISPATCH(write_answers,
                (const uint32_t *codes, int count, const char *given, int size, uint32_t last,
                 char *out),
                (codes, count, given, size, last, out))

#endif
