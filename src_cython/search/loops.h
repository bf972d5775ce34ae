/* The vector loops of a level. Most give each row a slot: twice its bucket, plus its class. */
#ifndef ERM_LOOPS_H
#define ERM_LOOPS_H

#include "common/columns.h"
#include "common/losses.h"

#define MAX_LEAF_ROWS 32
#define STRIP 64 /* rows at a time in a pass: short strips keep main memory evenly busy */

/* Buckets of equal width: in the values; in the keys, which for floats is a logarithmic scale; or
 * in the log odds. Each map is monotone, so its shape affects speed and never the answer. */
typedef struct {
    int n_buckets; /* at most 2^15 - 1, so that a slot has 16 bits */
    int by_value;  /* the bucket is (value - origin) * scale, held to those there are */
    int by_odds;   /* as by key, with odds_key in place of the key */
    int shift;     /* by key, the bucket is (key - low) >> shift */
    int is_open;   /* the range comes from a sample, so rows may lie beyond it */
    int has_ties;  /* most rows seem to be tied */
    int tracks;    /* each bucket's least and greatest key are to be found */
    int64_t low;   /* a lower key counts as this one */
    int64_t high;  /* and a higher key as this one */
    double origin; /* the value at which bucket 0 starts */
    double scale;  /* buckets to a unit of value */
} bucket_map_t;

typedef struct {
    int64_t low;  /* the least key */
    int64_t high; /* the greatest key */
} key_range_t;

typedef struct {
    double neg; /* the rows, or the weight, of the negatives */
    double pos; /* and of the positives */
} masses_t;

/* Each array has an entry for each edge. Edge b lies below bucket b. */
typedef struct {
    int64_t *rank;     /* this level's rows below the edge */
    double *neg_below; /* the mass of the whole sample's negatives below it */
    double *pos_below; /* of its positives */
    double *neg_above; /* of its negatives above it */
    double *pos_above; /* of its positives */
} edges_t;

/* Decodes some keys, and widens `range` to hold each that lies within `allowed`. */
INLINE int widen_range_loop(const column_t *x, const char *raw, int count, int64_t *keys,
                            key_range_t allowed, key_range_t *range) {
    int64_t low = range->low, high = range->high;
    decode_keys_loop(x, raw, count, keys);
    for (int i = 0; i < count; i++) {
        const int64_t usable = -(int64_t)((keys[i] >= allowed.low) & (keys[i] <= allowed.high));
        const int64_t for_low = (keys[i] & usable) | (INT64_MAX & ~usable);
        const int64_t for_high = (keys[i] & usable) | (INT64_MIN & ~usable);
        low = for_low < low ? for_low : low;
        high = for_high > high ? for_high : high;
    }
    range->low = low;
    range->high = high;
    return 0;
}
DEFINE_DISPATCH(widen_range,
                (const column_t *x, const char *raw, int count, int64_t *keys, key_range_t allowed,
                 key_range_t *range),
                (x, raw, count, keys, allowed, range))

/* Rises with a float's bits, about as the log odds of a probability do. The two floors keep the
 * range short where 0 or 1 occurs. */
#define DEFINE_ODDS_KEY(name, type, integer, epsilon)                      \
    INLINE integer name(integer bits) {                                    \
        const type ends[3] = {1, (type)0x1p-60, epsilon / 4};              \
        integer end_bits[3], rest_bits;                                    \
        type value;                                                        \
        memcpy(end_bits, ends, sizeof ends);                               \
        bits = bits < end_bits[0] ? bits : end_bits[0];                    \
        bits = bits > end_bits[1] ? bits : end_bits[1];                    \
        memcpy(&value, &bits, sizeof value);                               \
        const type rest = 1 - value;                                       \
        memcpy(&rest_bits, &rest, sizeof rest);                            \
        return bits - (rest_bits > end_bits[2] ? rest_bits : end_bits[2]); \
    }
DEFINE_ODDS_KEY(odds_key_32, float, int32_t, FLT_EPSILON)
DEFINE_ODDS_KEY(odds_key_64, double, int64_t, DBL_EPSILON)

INLINE int64_t odds_key(int size, int64_t key) {
    return size == 8 ? odds_key_64(key) : odds_key_32((int32_t)key);
}

#define SLOTS_BY_VALUE(type, flag)                                \
    {                                                             \
        flag missing = 0;                                         \
        EACH(type, {                                              \
            type place = (value - (type)origin) * (type)scale;    \
            missing |= -(flag)(value != value);                   \
            place = place > 0 ? place : 0;                        \
            place = place < (type)last ? place : (type)last;      \
            slots[i] = (uint16_t)(2 * (int32_t)place + codes[i]); \
        })                                                        \
        return missing != 0;                                      \
    }

static int slots_by_value(const bucket_map_t *map, int size, const char *__restrict raw,
                          const uint8_t *__restrict codes, int count, uint16_t *__restrict slots) {
    const double origin = map->origin, scale = map->scale, last = map->n_buckets - 1;
    if (size == 8) SLOTS_BY_VALUE(double, int64_t)
    SLOTS_BY_VALUE(float, int32_t)
}

#if HAVE_AVX2
/* Takes at least 16 rows. The last step goes back over some, rather than leave a tail. */
AVX2 INLINE int slots_by_value_avx2(const bucket_map_t *map, const int size, const char *raw,
                                    const uint8_t *codes, int count, uint16_t *slots) {
    const __m256d origin = _mm256_set1_pd(map->origin), scale = _mm256_set1_pd(map->scale);
    const __m256 narrow_origin = _mm256_set1_ps((float)map->origin);
    const __m256 narrow_scale = _mm256_set1_ps((float)map->scale);
    const __m256 last = _mm256_set1_ps((float)(map->n_buckets - 1));
    const __m256d wide_last = _mm256_set1_pd(map->n_buckets - 1);
    __m256d missing = _mm256_setzero_pd();
    for (int next = 0; next < count; next += 16) {
        const int i = next < count - 16 ? next : count - 16;
        __m256i buckets[2];
        for (int h = 0; h < 2; h++) {
            const char *eight = raw + (i + 8 * h) * size;
            if (size == 4) {
                const __m256 values = _mm256_loadu_ps((const float *)eight);
                const __m256 place =
                    _mm256_mul_ps(_mm256_sub_ps(values, narrow_origin), narrow_scale);
                missing =
                    _mm256_or_pd(missing, (__m256d)_mm256_cmp_ps(values, values, _CMP_UNORD_Q));
                buckets[h] = _mm256_cvttps_epi32(_mm256_min_ps(place, last));
                continue;
            }
            __m256d values[2];
            __m128i halves[2];
            for (int q = 0; q < 2; q++) {
                values[q] = _mm256_loadu_pd((const double *)eight + 4 * q);
                const __m256d place = _mm256_mul_pd(_mm256_sub_pd(values[q], origin), scale);
                halves[q] = _mm256_cvttpd_epi32(_mm256_min_pd(place, wide_last));
            }
            missing = _mm256_or_pd(missing, _mm256_cmp_pd(values[0], values[1], _CMP_UNORD_Q));
            buckets[h] = _mm256_set_m128i(halves[1], halves[0]);
        }
        /* Packing also turns a negative place, or one too low to convert, into 0. */
        __m256i both = _mm256_permute4x64_epi64(_mm256_packus_epi32(buckets[0], buckets[1]), 0xD8);
        const __m256i classes = _mm256_cvtepu8_epi16(_mm_loadu_si128((const __m128i *)(codes + i)));
        both = _mm256_add_epi16(_mm256_add_epi16(both, both), classes);
        _mm256_storeu_si256((__m256i *)(slots + i), both);
    }
    return _mm256_movemask_epi8((__m256i)missing) != 0;
}

AVX2 static int floats_to_slots_avx2(const bucket_map_t *map, int size, const char *raw,
                                     const uint8_t *codes, int count, uint16_t *slots) {
    return size == 8 ? slots_by_value_avx2(map, 8, raw, codes, count, slots)
                     : slots_by_value_avx2(map, 4, raw, codes, count, slots);
}
#endif

INLINE int slots_by_key_loop(const bucket_map_t *map, const column_t *x, const char *__restrict raw,
                             const uint8_t *__restrict codes, int count,
                             uint16_t *__restrict slots) {
    int64_t keys[BLOCK];
    const int missing = decode_keys_loop(x, raw, count, keys), shift = map->shift;
    const int64_t low = map->low, high = map->high;
    for (int i = 0; i < count; i++) {
        int64_t key = keys[i] < low ? low : keys[i];
        key = key > high ? high : key;
        slots[i] = (uint16_t)(2 * (uint32_t)(((uint64_t)key - (uint64_t)low) >> shift) + codes[i]);
    }
    return missing;
}
DEFINE_DISPATCH(slots_by_key,
                (const bucket_map_t *map, const column_t *x, const char *raw, const uint8_t *codes,
                 int count, uint16_t *slots),
                (map, x, raw, codes, count, slots))

#define SLOTS_BY_ODDS(integer, magnitude_bits, key_of)                                          \
    {                                                                                           \
        const integer low = (integer)map->low, high = (integer)map->high;                       \
        integer beyond = 0, infinity = (integer)x->most;                                        \
        EACH(integer, {                                                                         \
            integer key = key_of(value);                                                        \
            beyond |= infinity - (value & magnitude_bits);                                      \
            key = key < low ? low : key;                                                        \
            key = key > high ? high : key;                                                      \
            slots[i] = (uint16_t)(2 * (uint32_t)((u##integer)(key - low) >> shift) + codes[i]); \
        })                                                                                      \
        return beyond < 0;                                                                      \
    }

INLINE int slots_by_odds_loop(const bucket_map_t *map, const column_t *x,
                              const char *__restrict raw, const uint8_t *__restrict codes,
                              int count, uint16_t *__restrict slots) {
    const int shift = map->shift;
    if (x->size == 8) SLOTS_BY_ODDS(int64_t, INT64_MAX, odds_key_64)
    SLOTS_BY_ODDS(int32_t, INT32_MAX, odds_key_32)
}
DEFINE_DISPATCH(slots_by_odds,
                (const bucket_map_t *map, const column_t *x, const char *raw, const uint8_t *codes,
                 int count, uint16_t *slots),
                (map, x, raw, codes, count, slots))

/* Returns whether any value is missing. The slots of such rows mean nothing. */
INLINE int find_slots(const bucket_map_t *map, const column_t *x, const char *raw,
                      const uint8_t *codes, int count, uint16_t *slots) {
    if (map->by_odds) return slots_by_odds(map, x, raw, codes, count, slots);
    if (!map->by_value) return slots_by_key(map, x, raw, codes, count, slots);
#if HAVE_AVX2
    if (use_avx2() && count >= 16)
        return floats_to_slots_avx2(map, x->size, raw, codes, count, slots);
#endif
    return slots_by_value(map, x->size, raw, codes, count, slots);
}

#define MARK_FLOATS(type)                                               \
    {                                                                   \
        const type low = (type)float_of_key(sizeof(type), range.low);   \
        const type high = (type)float_of_key(sizeof(type), range.high); \
        EACH(type, marks[i] = (value >= low) & (value <= high))         \
        return 0;                                                       \
    }

INLINE int mark_strip(const column_t *x, const char *__restrict raw, int count, key_range_t range,
                      uint16_t *__restrict marks) {
    if (x->kind == 'f' && x->size == 8) MARK_FLOATS(double)
    if (x->kind == 'f' && x->size == 4) MARK_FLOATS(float)
    int64_t keys[STRIP];
    decode_keys_loop(x, raw, count, keys);
    for (int i = 0; i < count; i++) marks[i] = (keys[i] >= range.low) & (keys[i] <= range.high);
    return 0;
}

/* Sets 1 for each value whose key is in the range, and 0 for the others. Meanwhile it asks for the
 * next block, which then arrives while the marked rows are dealt with. */
INLINE int mark_range_loop(const column_t *x, const char *raw, int count, key_range_t range,
                           uint16_t *marks) {
    const int size = x->size;
    int i = 0;
    for (; i + STRIP <= count; i += STRIP) {
        for (int line = 0; line < size; line++)
            prefetch((uintptr_t)raw + (BLOCK + i) * size + 64 * line);
        mark_strip(x, raw + i * size, STRIP, range, marks + i);
    }
    return mark_strip(x, raw + i * size, count - i, range, marks + i);
}
DEFINE_DISPATCH(mark_range,
                (const column_t *x, const char *raw, int count, key_range_t range, uint16_t *marks),
                (x, raw, count, range, marks))

#define COUNT_SMALLER(lanes)        \
    for (int j = 0; j < count; j++) \
        for (int i = 0; i < lanes; i++) ranks[i] += keys[j] < keys[i];

/* For a few contiguous rows, a key's bucket is the number of smaller keys. */
INLINE int rank_slots_loop(const column_t *x, const uint8_t *codes, uint16_t *slots,
                           int64_t *bucket_keys) {
    const int count = (int)x->length;
    int64_t keys[MAX_LEAF_ROWS] = {0}, ranks[MAX_LEAF_ROWS] = {0};
    decode_keys_loop(x, x->data, count, keys);
    if (count <= MAX_LEAF_ROWS / 2) {
        COUNT_SMALLER(MAX_LEAF_ROWS / 2)
    } else {
        COUNT_SMALLER(MAX_LEAF_ROWS)
    }
    for (int i = 0; i < count; i++) {
        slots[i] = (uint16_t)(2 * ranks[i] + codes[i]);
        bucket_keys[ranks[i]] = keys[i];
    }
    return 0;
}
DEFINE_DISPATCH(rank_slots,
                (const column_t *x, const uint8_t *codes, uint16_t *slots, int64_t *bucket_keys),
                (x, codes, slots, bucket_keys))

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

/* Reads eight slots before writing any: a load may not pass an earlier store on many cloud hosts.
 * Meanwhile it asks for some later `values`, so that reading and counting overlap. */
INLINE void tally_slots(uint32_t *rows, const uint16_t *slots, int count, const char *values,
                        int size) {
    int i = 0;
    for (; i + 8 <= count; i += 8) {
        uint32_t pairs[4];
        for (int j = 0; j < 4; j++) memcpy(pairs + j, slots + i + 2 * j, sizeof *pairs);
        prefetch((uintptr_t)values + (BLOCK + i) * size);
        for (int j = 0; j < 4; j++) {
            rows[(uint16_t)pairs[j]]++;
            rows[pairs[j] >> 16]++;
        }
    }
    for (; i < count; i++) rows[slots[i]]++;
}

/* The same, for the 32-bit slots of buckets between given edges. */
static void tally_wide_slots(uint32_t *rows, const uint32_t *slots, int count) {
    int i = 0;
    for (; i + 8 <= count; i += 8) {
        uint64_t pairs[4];
        for (int j = 0; j < 4; j++) memcpy(pairs + j, slots + i + 2 * j, sizeof *pairs);
        for (int j = 0; j < 4; j++) {
            rows[(uint32_t)pairs[j]]++;
            rows[pairs[j] >> 32]++;
        }
    }
    for (; i < count; i++) rows[slots[i]]++;
}

static int pick_slots_from(const uint16_t *slots, int from, int count, int first, int last,
                           uint16_t *picks, int picked) {
    for (int i = from; i < count; i++) {
        picks[picked] = (uint16_t)i;
        picked += (unsigned)(slots[i] - first) <= (unsigned)(last - first);
    }
    return picked;
}

#if HAVE_AVX2
AVX2 static int pick_slots_avx2(const uint16_t *slots, int count, int first, int last,
                                uint16_t *picks) {
    const __m256i origin = _mm256_set1_epi16((short)first);
    const __m256i width = _mm256_set1_epi16((short)(last - first));
    uint8_t masks[BLOCK / 8 + 4];
    int picked = 0, wanted = 0, i = 0;
    for (; i + 32 <= count; i += 32) {
        __m256i inside[2];
        for (int h = 0; h < 2; h++) {
            __m256i offset = _mm256_loadu_si256((const __m256i *)(slots + i + 16 * h));
            offset = _mm256_sub_epi16(offset, origin);
            inside[h] = _mm256_cmpeq_epi16(_mm256_min_epu16(offset, width), offset);
        }
        const __m256i bytes =
            _mm256_permute4x64_epi64(_mm256_packs_epi16(inside[0], inside[1]), 0xD8);
        const uint32_t mask = (uint32_t)_mm256_movemask_epi8(bytes);
        memcpy(masks + i / 8, &mask, sizeof mask);
        wanted += __builtin_popcount(mask);
    }
    if (16 * wanted <= i) {
        memset(masks + i / 8, 0, 4);
        for (int start = 0; start < i; start += 64) {
            uint64_t mask;
            memcpy(&mask, masks + start / 8, sizeof mask);
            uint16_t *next = picks + picked;
            picked += __builtin_popcountll(mask);
            /* Four are written whether or not they are there, which spares most branches. */
            do
                for (int j = 0; j < 4; j++, mask &= mask - 1)
                    *next++ = (uint16_t)(start + _tzcnt_u64(mask));
            while (mask);
        }
        return pick_slots_from(slots, i, count, first, last, picks, picked);
    }
    const __m128i *set_bits = (const __m128i *)set_bit_positions();
    __m128i position = _mm_setzero_si128();
    for (int byte = 0; byte < i / 8; byte += 4) {
        uint32_t mask;
        __m128i found[4];
        memcpy(&mask, masks + byte, sizeof mask);
        for (int part = 0; part < 4; part++)
            found[part] = _mm_loadu_si128(set_bits + (mask >> 8 * part & 255));
        for (int part = 0; part < 4; part++) {
            _mm_storeu_si128((__m128i *)(picks + picked), _mm_add_epi16(found[part], position));
            picked += __builtin_popcount(mask >> 8 * part & 255);
            position = _mm_add_epi16(position, _mm_set1_epi16(8));
        }
    }
    return pick_slots_from(slots, i, count, first, last, picks, picked);
}
#endif

/* Lists the positions of the slots from `first` to `last`, and returns their number. */
static int pick_slots(const uint16_t *slots, int count, int first, int last, uint16_t *picks) {
#if HAVE_AVX2
    if (use_avx2()) return pick_slots_avx2(slots, count, first, last, picks);
#endif
    return pick_slots_from(slots, 0, count, first, last, picks, 0);
}

/* A number below 2^52 as a double. AVX2 has no instruction for that on 64-bit lanes. */
INLINE double small_double(uint64_t number) {
    const uint64_t bits = number | UINT64_C(0x4330000000000000);
    double shifted;
    memcpy(&shifted, &bits, sizeof bits);
    return shifted - 0x1p52;
}

/* Fills the edges of `count` buckets from the rows in their slots, of which there are fewer than
 * 2^31, and the masses on either side of them all. */
INLINE int total_rows_loop(const uint32_t *rows, int count, const masses_t *below,
                           const masses_t *above, const edges_t *edges) {
    const edges_t e = *edges;
    uint64_t packed = 0; /* negatives in the low half, positives in the high */
    for (ptrdiff_t b = 0; b < count; b++) {
        const uint32_t *slots = rows + 2 * b;
        e.rank[b] = (int64_t)packed;
        packed += slots[0] | (uint64_t)slots[1] << 32;
    }
    e.rank[count] = (int64_t)packed;
    const masses_t before = *below;
    const masses_t rest = {(uint32_t)packed + above->neg, (uint32_t)(packed >> 32) + above->pos};
    INDEPENDENT
    for (ptrdiff_t b = 0; b <= count; b++) {
        const uint64_t neg = (uint64_t)e.rank[b] & UINT32_MAX, pos = (uint64_t)e.rank[b] >> 32;
        e.rank[b] = (int64_t)(neg + pos);
        e.neg_below[b] = before.neg + small_double(neg);
        e.pos_below[b] = before.pos + small_double(pos);
        e.neg_above[b] = rest.neg - small_double(neg);
        e.pos_above[b] = rest.pos - small_double(pos);
    }
    return 0;
}
DEFINE_DISPATCH(total_rows,
                (const uint32_t *rows, int count, const masses_t *below, const masses_t *above,
                 const edges_t *edges),
                (rows, count, below, above, edges))

INLINE int lower_least_loop(const double *losses, int count, double *least) {
    *least = least_of(losses, count, *least);
    return 0;
}
DEFINE_DISPATCH(lower_least, (const double *losses, int count, double *least),
                (losses, count, least))

#endif
