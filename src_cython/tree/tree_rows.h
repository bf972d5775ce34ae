/* A sample as the search for a tree sees it: a whole-number cost a row, and a byte a value. */
#ifndef ERM_TREE_ROWS_H
#define ERM_TREE_ROWS_H

#include <stdlib.h>

#include "common/labels.h"
#include "tree/key_sort.h"

#define MAX_CODES 128
#define SAMPLES_A_BUCKET 8
/* All costs add up to about 2^COST_BITS at most. */
#define COST_BITS 60

typedef struct {
    uint32_t n;
    int weighted;
    /* What flagging a row saves: its cost if it is positive, and minus its cost if not. Sums of
     * integers are exact, so neither row order nor threads can change a comparison. */
    int64_t *gains;
    uint8_t *classes;       /* NEGATIVE, POSITIVE, or a greater code if the row is left out */
    int64_t class_costs[2]; /* of one row, if there are no weights */
    int64_t positive_total, dearest;
    int unit_exponent; /* a cost of 2^unit_exponent units is the cap */
} tree_rows_t;

/* A row of class c and weight w costs w * fractions[c] * 2^exponents[c] of the cap, or the cap if
 * that is less. Returns 0 if a label or a weight is invalid. */
static int price_rows(tree_rows_t *rows, const labels_t *labels, const double *fractions,
                      const int *exponents) {
    const double plain[2] = {ldexp(fractions[0], exponents[0]), ldexp(fractions[1], exponents[1])};
    double weights[BLOCK];
    uint64_t rough_total = 0;
    for (ptrdiff_t start = 0; start < (ptrdiff_t)rows->n; start += BLOCK) {
        const int count = block_at(start, rows->n);
        uint8_t *classes = rows->classes + start;
        if (read_labels(labels, start, count, NULL, classes, weights) & 1 << INVALID) return 0;
        for (int i = 0; i < count; i++) {
            const int c = classes[i] & 1;
            double share = plain[c];
            if (rows->weighted) share = ldexp(weights[i], exponents[c]) * fractions[c];
            share = classes[i] > POSITIVE ? 0 : share < 1 ? share : 1;
            memcpy(rows->gains + start + i, &share, sizeof share);
            rough_total += (uint64_t)(int64_t)(share * 2147483648.0) + 1;
        }
    }
    rows->unit_exponent = COST_BITS + 31 - bit_length(rough_total);
    const double units = ldexp(1, rows->unit_exponent);
    int64_t positive_total = 0, dearest = 0;
    for (uint32_t i = 0; i < rows->n; i++) {
        const int c = rows->classes[i];
        double share;
        memcpy(&share, rows->gains + i, sizeof share);
        /* No row is free, so a loss of 0 is exact. */
        int64_t cost = (int64_t)(share * units + 0.5);
        cost += (cost == 0) & (c <= POSITIVE);
        rows->gains[i] = cost * (2 * c - 1);
        positive_total += cost * c;
        dearest = cost > dearest ? cost : dearest;
        if (c <= POSITIVE) rows->class_costs[c] = cost;
    }
    rows->positive_total = positive_total, rows->dearest = dearest;
    return 1;
}

/* Picks up to `count` rows in proportion to their costs, and returns how many. The steps are
 * uneven, so that they cannot fall in with a period of the data. */
static int sample_rows(const tree_rows_t *rows, int count, uint32_t *picks) {
    int64_t total = 0, passed = 0, next = 0;
    for (uint32_t i = 0; i < rows->n; i++) total += llabs(rows->gains[i]);
    const int64_t step = total / count + 1;
    uint32_t random = 1;
    int picked = 0;
    for (uint32_t i = 0; i < rows->n; i++) {
        passed += llabs(rows->gains[i]);
        while (next < passed && picked < count) {
            picks[picked++] = i;
            random = random * 1664525u + 1013904223u;
            next = picked * step + (step >> 16) * (random >> 16);
        }
    }
    return picked;
}

typedef struct {
    column_t x;
    int buckets;
    int64_t lowest[MAX_CODES];  /* the least key that each bucket takes */
    int64_t sampled[MAX_CODES]; /* a key in it */
    uint8_t mixed[MAX_CODES];   /* whether it holds any other key */
    uint32_t sizes[MAX_CODES];  /* how many rows it holds */
    /* Twice a row's bucket, plus its class. Rows that are left out go in one more bucket. */
    uint8_t *codes;
} coded_column_t;

#define COPY_PICKED(size)                                         \
    for (int i = 0; i < count; i++) {                             \
        const ptrdiff_t row = order ? order[picks[i]] : picks[i]; \
        memcpy(raw + i * size, x->data + row * x->stride, size);  \
    }

static void read_picked(const column_t *x, const uint32_t *order, const uint32_t *picks, int count,
                        keyed_t *out) {
    int64_t picked[BLOCK], scratch[BLOCK], keys[BLOCK];
    char *raw = (char *)picked;
    switch (x->size) {
        case 1: COPY_PICKED(1) break;
        case 2: COPY_PICKED(2) break;
        case 4: COPY_PICKED(4) break;
        default: COPY_PICKED(8)
    }
    column_t copy = *x;
    copy.data = raw, copy.length = count, copy.stride = x->size;
    decode_keys(x, fetch(&copy, 0, count, NULL, (char *)scratch), count, keys);
    for (int i = 0; i < count; i++) out[i].key = keys[i], out[i].item = picks[i];
}

/* Sorts `picks`, which are rows, or else places in an `order` of the rows, by their values in x.
 * `sorted` has room for twice as many. */
static void sort_picks(const column_t *x, const uint32_t *order, const uint32_t *picks,
                       uint32_t count, keyed_t *sorted) {
    for (ptrdiff_t start = 0; start < (ptrdiff_t)count; start += BLOCK)
        read_picked(x, order, picks + start, block_at(start, count), sorted + start);
    sort_by_key(sorted, sorted + count, count);
}

/* Lays up to `most` buckets of similar cost over a column. A common value gets its own. */
static void shape_buckets(coded_column_t *column, const uint32_t *picks, int count, int most) {
    keyed_t sample[2 * MAX_CODES * SAMPLES_A_BUCKET];
    sort_picks(&column->x, NULL, picks, count, sample);
    int b = 0;
    for (int start = 0; start < count; b++) {
        const int64_t first = sample[start].key;
        const int repeats = start + 1 < count && sample[start + 1].key == first;
        column->sampled[b] = first;
        column->lowest[b] = !start ? INT64_MIN : repeats ? first : sample[start - 1].key + 1;
        const int share = (count - start + most - b - 1) / (most - b);
        int low = start + share - 1, high = low + 1;
        while (low > start && sample[low - 1].key == sample[low].key) low--;
        while (high < count && sample[high].key == sample[low].key) high++;
        start = low > start && high - low >= share ? low : high;
    }
    column->buckets = b;
    for (; b < MAX_CODES; b++) column->lowest[b] = INT64_MAX;
}

/* What one thread has seen of a column's buckets. */
typedef struct {
    uint32_t rows[MAX_CODES];
    uint32_t strangers[MAX_CODES]; /* the rows without the sampled key */
} bucket_tally_t;

static void code_block(const coded_column_t *column, const uint8_t *classes, ptrdiff_t start,
                       int count, bucket_tally_t *tally) {
    enum { AT_ONCE = 8 };
    int64_t scratch[BLOCK], keys[BLOCK + AT_ONCE];
    decode_keys(&column->x, fetch(&column->x, start, count, NULL, (char *)scratch), count, keys);
    memset(keys + count, 0, AT_ONCE * sizeof *keys);
    const int buckets = column->buckets, widest = 1 << bit_length(buckets - 1) >> 1;
    uint8_t found[BLOCK + AT_ONCE], *codes = column->codes + start;
    /* Several binary searches at once, since each waits on its own loads. */
    for (int i = 0; i < count; i += AT_ONCE) {
        size_t b[AT_ONCE] = {0};
        for (size_t step = widest; step; step >>= 1)
            for (int lane = 0; lane < AT_ONCE; lane++) {
                const size_t above = b[lane] + step;
                b[lane] = column->lowest[above] <= keys[i + lane] ? above : b[lane];
            }
        for (int lane = 0; lane < AT_ONCE; lane++) found[i + lane] = (uint8_t)b[lane];
    }
    for (int i = 0; i < count; i++) {
        const int b = found[i] < buckets ? found[i] : buckets - 1, c = classes[start + i];
        const int bucket = c > POSITIVE ? buckets : b;
        tally->rows[bucket]++;
        tally->strangers[bucket] += keys[i] != column->sampled[b];
        codes[i] = (uint8_t)(2 * bucket + (c & 1));
    }
}

#endif
