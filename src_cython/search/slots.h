/* Gives each row of a block a slot: twice its bucket, plus its class.
 *
 * Buckets are of equal width: in the values; in the keys, which for floats is a logarithmic scale;
 * or in the log odds. Each map is monotone, so its shape affects speed and never the answer. */
#ifndef ERM_SLOTS_H
#define ERM_SLOTS_H

#include "common/columns.h"

#define MAX_LEAF_ROWS 32
#define SAMPLE_ROWS 128
#define STRIP 64

typedef struct {
    int n_buckets, by_value, shift;
    int by_odds;          /* as by key, with odds_key in place of the key */
    int64_t low, high;    /* by key: bucket (key - low) >> shift, with keys held to these ends */
    double origin, scale; /* by value: bucket (value - origin) * scale, held to those there are */
} slot_map_t;

typedef struct {
    int64_t low, high;
} key_range_t;

/* Widens `range` to hold each key that lies within `allowed`. */
INLINE void widen(key_range_t *range, const int64_t *keys, int count, key_range_t allowed) {
    int64_t low = range->low, high = range->high;
    for (int i = 0; i < count; i++) {
        const int64_t usable = -(int64_t)((keys[i] >= allowed.low) & (keys[i] <= allowed.high));
        const int64_t for_low = (keys[i] & usable) | (INT64_MAX & ~usable);
        const int64_t for_high = (keys[i] & usable) | (INT64_MIN & ~usable);
        low = for_low < low ? for_low : low;
        high = for_high > high ? for_high : high;
    }
    range->low = low, range->high = high;
}

/* Whether the middle of the range of values splits some keys more evenly than the middle key. */
INLINE int even_in_value(int size, key_range_t range, const int64_t *keys, int count) {
    if (range.low <= 0 && range.high >= 0) return 1; /* most keys here belong to tiny values */
    const double middle = float_of_key(size, range.low) / 2 + float_of_key(size, range.high) / 2;
    const int64_t middle_key = range.low / 2 + range.high / 2;
    int by_value = -count, by_key = -count;
    for (int i = 0; i < count; i++) {
        by_value += 2 * (float_of_key(size, keys[i]) < middle);
        by_key += 2 * (keys[i] < middle_key);
    }
    return by_value * by_value <= by_key * by_key;
}

/* At most `n_buckets` over `range`, judged on some `keys`. With `margin`, the range is a guess
 * from a sample, so the buckets reach a little further. */
INLINE slot_map_t shape_map(const column_t *x, key_range_t range, const int64_t *keys, int count,
                            int n_buckets, int margin, int may_use_values) {
    slot_map_t map = {n_buckets, 0, 0, 0, range.low, range.high, 0, 0};
    if (may_use_values && x->kind == 'f' && x->size >= 4) {
        const double low = float_of_key(x->size, range.low);
        const double width = float_of_key(x->size, range.high) - low;
        map.origin = low - margin * width / 8;
        map.scale = width > 0 ? n_buckets / (width + margin * width / 4) : 0;
        /* Slots are found in the precision of the values, which must hold both numbers. */
        const double largest = x->size == 8 ? DBL_MAX : FLT_MAX;
        map.by_value = map.scale > 4 / largest && map.scale < largest &&
                       fabs(map.origin) < largest &&
                       even_in_value(x->size, range, keys, count < 16 ? count : 16);
        if (map.by_value) return map;
    }
    if (margin) {
        const int64_t reach = (int64_t)(((uint64_t)range.high - (uint64_t)range.low) / 8) + 1;
        map.low = range.low < INT64_MIN + reach ? INT64_MIN : range.low - reach;
        map.high = range.high > INT64_MAX - reach ? INT64_MAX : range.high + reach;
    }
    const uint64_t width = (uint64_t)map.high - (uint64_t)map.low;
    map.shift = bit_length(width / (uint64_t)n_buckets);
    map.n_buckets = (int)(width >> map.shift) + 1;
    return map;
}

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

/* Whether these look like a confident model's probabilities, which crowd towards 0 and 1. */
INLINE int are_saturated(const column_t *x, key_range_t range, const int64_t *keys, int count,
                         int n_buckets) {
    if (x->kind != 'f' || x->size < 4 || range.low < 0) return 0;
    const double greatest = float_of_key(x->size, range.high), margin = 1.0 / n_buckets;
    if (!(greatest > 0.5 && greatest <= 1)) return 0;
    int crowded = 0;
    for (int i = 0; i < count; i++) {
        const double value = float_of_key(x->size, keys[i]), inset = value * (1 - value);
        crowded += (inset > 0) & (inset < margin);
    }
    return 4 * crowded >= count;
}

/* For a whole column, from a sample of it. */
INLINE slot_map_t shape_first_map(const column_t *x, int n_buckets) {
    int64_t scratch[SAMPLE_ROWS], keys[SAMPLE_ROWS];
    const int floats = x->kind == 'f';
    const key_range_t finite = {x->least + floats, x->most - floats};
    key_range_t range = {INT64_MAX, INT64_MIN};
    /* An odd step does not fall in with the commonest periods. */
    const ptrdiff_t step = (x->length + SAMPLE_ROWS - 1) / SAMPLE_ROWS | 1;
    const int count = (int)((x->length + step - 1) / step);
    column_t spread = *x;
    spread.stride *= step;
    decode_keys_loop(x, fetch(&spread, 0, count, NULL, (char *)scratch), count, keys);
    widen(&range, keys, count, finite);
    if (range.low > range.high) range.low = range.high = 0;
    const int by_odds = are_saturated(x, range, keys, count, n_buckets);
    if (by_odds)
        range.low = odds_key(x->size, range.low), range.high = odds_key(x->size, range.high);
    slot_map_t map = shape_map(x, range, keys, count, n_buckets, step > 1, !by_odds);
    map.by_odds = by_odds;
    return map;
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

static int slots_by_value(const slot_map_t *map, int size, const char *__restrict raw,
                          const uint8_t *__restrict codes, int count, uint16_t *__restrict slots) {
    const double origin = map->origin, scale = map->scale, last = map->n_buckets - 1;
    if (size == 8) SLOTS_BY_VALUE(double, int64_t)
    SLOTS_BY_VALUE(float, int32_t)
}

#if HAVE_AVX2
/* Takes at least 16 rows. The last step goes back over some, rather than leave a tail. */
AVX2 INLINE int slots_by_value_avx2(const slot_map_t *map, const int size, const char *raw,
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

AVX2 static int floats_to_slots_avx2(const slot_map_t *map, int size, const char *raw,
                                     const uint8_t *codes, int count, uint16_t *slots) {
    return size == 8 ? slots_by_value_avx2(map, 8, raw, codes, count, slots)
                     : slots_by_value_avx2(map, 4, raw, codes, count, slots);
}
#endif

INLINE int slots_by_key_loop(const slot_map_t *map, const column_t *x, const char *__restrict raw,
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
                (const slot_map_t *map, const column_t *x, const char *raw, const uint8_t *codes,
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

INLINE int slots_by_odds_loop(const slot_map_t *map, const column_t *x, const char *__restrict raw,
                              const uint8_t *__restrict codes, int count,
                              uint16_t *__restrict slots) {
    const int shift = map->shift;
    if (x->size == 8) SLOTS_BY_ODDS(int64_t, INT64_MAX, odds_key_64)
    SLOTS_BY_ODDS(int32_t, INT32_MAX, odds_key_32)
}
DEFINE_DISPATCH(slots_by_odds,
                (const slot_map_t *map, const column_t *x, const char *raw, const uint8_t *codes,
                 int count, uint16_t *slots),
                (map, x, raw, codes, count, slots))

/* Returns whether any value is missing. The slots of such rows mean nothing. */
INLINE int find_slots(const slot_map_t *map, const column_t *x, const char *raw,
                      const uint8_t *codes, int count, uint16_t *slots) {
    if (map->by_odds) return slots_by_odds(map, x, raw, codes, count, slots);
    if (!map->by_value) return slots_by_key(map, x, raw, codes, count, slots);
#if HAVE_AVX2
    if (use_avx2() && count >= 16)
        return floats_to_slots_avx2(map, x->size, raw, codes, count, slots);
#endif
    return slots_by_value(map, x->size, raw, codes, count, slots);
}

#define COUNT_SMALLER(lanes)        \
    for (int j = 0; j < count; j++) \
        for (int i = 0; i < lanes; i++) ranks[i] += keys[j] < keys[i];

/* For a few rows, a key's bucket is the number of smaller keys. `keys` has MAX_LEAF_ROWS places. */
INLINE void rank_slots(int64_t *__restrict keys, const uint8_t *codes, int count, uint16_t *slots,
                       int64_t *bucket_keys) {
    int64_t ranks[MAX_LEAF_ROWS] = {0};
    if (count <= MAX_LEAF_ROWS / 2) {
        COUNT_SMALLER(MAX_LEAF_ROWS / 2)
    } else {
        COUNT_SMALLER(MAX_LEAF_ROWS)
    }
    for (int i = 0; i < count; i++) {
        slots[i] = (uint16_t)(2 * ranks[i] + codes[i]);
        bucket_keys[ranks[i]] = keys[i];
    }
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
        for (int j = 0; j < 4; j++) rows[(uint16_t)pairs[j]]++, rows[pairs[j] >> 16]++;
    }
    for (; i < count; i++) rows[slots[i]]++;
}

/* Finds and tallies a block's slots. Short strips keep main memory evenly busy. */
static int count_in_strips(const slot_map_t *map, const column_t *x, const char *raw,
                           const uint8_t *codes, int count, uint32_t *rows) {
    uint16_t slots[STRIP];
    for (int start = 0; start < count; start += STRIP) {
        const int length = count - start < STRIP ? count - start : STRIP;
        const char *values = raw + start * x->size;
        if (find_slots(map, x, values, codes + start, length, slots)) return 1;
        tally_slots(rows, slots, length, values, x->size);
    }
    return 0;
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
    uint8_t masks[BLOCK / 8];
    int picked = 0, i = 0;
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

#endif
