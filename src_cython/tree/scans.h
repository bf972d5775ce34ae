/* Included by runs.h for each width of lane, with AVX2's VECTORS and with plain loops. */
#if VECTORS
#define NAME(name) PASTE(name##_avx2_, BITS)
#define TARGET AVX2
#else
#define NAME(name) PASTE(name##_portable_, BITS)
#define TARGET
#endif

#define vector NAME(vector)
#define repeat NAME(repeat)
#define plus NAME(plus)
#define minus NAME(minus)
#define both NAME(both)
#define half NAME(half)
#define lower NAME(lower)
#define higher NAME(higher)
#define load NAME(load)
#define store NAME(store)

#if VECTORS
typedef __m256i vector;
#define OPERATION(name, parameters, intrinsic, each_lane) \
    TARGET INLINE vector name parameters { return intrinsic; }
#else
typedef struct {
    lane_t at[256 / BITS];
} vector;
#define OPERATION(name, parameters, intrinsic, each_lane)                        \
    INLINE vector name parameters {                                              \
        vector result;                                                           \
        for (int i = 0; i < 256 / BITS; i++) result.at[i] = (lane_t)(each_lane); \
        return result;                                                           \
    }
#endif

#if BITS == 64
#define REPEAT _mm256_set1_epi64x
#define LOWER(a, b) _mm256_blendv_epi8(a, b, _mm256_cmpgt_epi64(a, b))
#define HIGHER(a, b) _mm256_blendv_epi8(b, a, _mm256_cmpgt_epi64(a, b))
#else
#define REPEAT PASTE(_mm256_set1_epi, BITS)
#define LOWER PASTE(_mm256_min_epi, BITS)
#define HIGHER PASTE(_mm256_max_epi, BITS)
#endif

OPERATION(repeat, (lane_t value), REPEAT(value), value)
OPERATION(plus, (vector a, vector b), PASTE(_mm256_add_epi, BITS)(a, b), a.at[i] + b.at[i])
OPERATION(minus, (vector a, vector b), PASTE(_mm256_sub_epi, BITS)(a, b),
          (unsigned_lane_t)a.at[i] - (unsigned_lane_t)b.at[i])
OPERATION(both, (vector a, vector b), _mm256_and_si256(a, b), a.at[i] & b.at[i])
OPERATION(half, (vector a), PASTE(_mm256_srli_epi, BITS)(a, 1), (unsigned_lane_t)a.at[i] >> 1)
OPERATION(lower, (vector a, vector b), LOWER(a, b), a.at[i] < b.at[i] ? a.at[i] : b.at[i])
OPERATION(higher, (vector a, vector b), HIGHER(a, b), a.at[i] > b.at[i] ? a.at[i] : b.at[i])
OPERATION(load, (const lanes_t *lanes), _mm256_loadu_si256((const __m256i *)lanes),
          lanes->PASTE(of, BITS)[i])

TARGET INLINE void store(lanes_t *lanes, vector value) { memcpy(lanes, &value, sizeof value); }

#define EACH_ROW(step)                                          \
    {                                                           \
        size_t i = 0;                                           \
        for (; i + 8 <= count; i += 8)                          \
            for (size_t j = 0; j < 8; j++) ADD_ROW(i + j, step) \
        for (; i < count; i++) ADD_ROW(i, step)                 \
    }
#define ADD_ROW(i, step)                                                                       \
    {                                                                                          \
        const size_t row = row_of(entries[i]);                                                 \
        const vector coded = load((const lanes_t *)(steps + (size_t)codes[row] * CODE_BYTES)); \
        sum = plus(sum, step);                                                                 \
        sums[i] = sum;                                                                         \
    }

/* Continues `sum`, the gain of the rows on the left of each root cut, over some more rows. */
TARGET INLINE vector NAME(add_rows)(const batch_t *batch, const uint32_t *entries, size_t count,
                                    vector sum, vector *__restrict sums) {
    const char *steps = (const char *)batch->steps;
    const uint16_t *codes = batch->codes;
    const int64_t *gains = batch->gains;
    if (batch->weighted)
        EACH_ROW(both(coded, repeat((lane_t)gains[row])))
    else
        EACH_ROW(coded)
    return sum;
}

/* Runs the statements for each `run`. `upto` is the gain on each side, up to the run's end.
 * Summing all rows first, and then picking the runs' ends, needs no branch on the data. */
#define EACH_RUN(...)                                                                     \
    {                                                                                     \
        const run_t *run = (const run_t *)child->runs;                                    \
        vector sums[SCAN_ROWS], sum = zero;                                               \
        for (size_t start = 0, n = child->n; start < n; start += SCAN_ROWS) {             \
            const size_t stop = n - start < SCAN_ROWS ? n : start + SCAN_ROWS;            \
            sum = NAME(add_rows)(batch, child->entries + start, stop - start, sum, sums); \
            for (; run->last < stop; run++) {                                             \
                const vector left = sums[run->last - start];                              \
                const vector upto[2] = {left, minus(repeat(run->gain), left)};            \
                __VA_ARGS__                                                               \
            }                                                                             \
        }                                                                                 \
    }

TARGET
INLINE void NAME(report)(batch_t *batch, int side, vector leaf, vector stump, lanes_t *stumps) {
    store(batch->leaves + side, leaf);
    store(batch->least + side, lower(load(batch->least + side), stump));
    store(stumps + side, stump);
}

/* The best stump flags the prefix of greatest gain, or all but the prefix of least. */
TARGET static void NAME(scan_two_classes)(batch_t *batch, const child_t *child, lanes_t *stumps) {
    const vector zero = repeat(0);
    vector least[2] = {zero, zero}, most[2] = {zero, zero}, whole[2] = {zero, zero};
    EACH_RUN({
        for (int side = 0; side < 2; side++) {
            least[side] = lower(least[side], upto[side]);
            most[side] = higher(most[side], upto[side]);
            whole[side] = upto[side];
        }
    })
    for (int side = 0; side < 2; side++) {
        const vector mass = load(batch->masses + side);
        const vector negatives = half(minus(mass, whole[side])), positives = minus(mass, negatives);
        const vector stump = lower(plus(negatives, least[side]), minus(positives, most[side]));
        NAME(report)(batch, side, lower(negatives, positives), stump, stumps);
    }
}

/* What the best leaf and the best stump get right so far, if they end by predicting one class. */
typedef struct {
    vector leaf[2], stump[2];
} NAME(right_t);

TARGET static void NAME(scan_classes)(batch_t *batch, const child_t *child, lanes_t *stumps) {
    const vector zero = repeat(0);
    NAME(right_t) right[MAX_CLASSES];
    /* The best leaf so far, and at the last place where a split may lie. */
    vector leaf[2] = {zero, zero}, at_cut[2] = {zero, zero}, before[2] = {zero, zero};
    memset(right, 0, batch->classes * sizeof *right);
    EACH_RUN({
        NAME(right_t) *own = right + run->label;
        const vector cut = repeat(run->cut);
        for (int side = 0; side < 2; side++) {
            const vector mass = minus(upto[side], before[side]);
            before[side] = upto[side];
            own->stump[side] = plus(higher(own->stump[side], at_cut[side]), mass);
            own->leaf[side] = plus(own->leaf[side], mass);
            leaf[side] = higher(leaf[side], own->leaf[side]);
            at_cut[side] = higher(at_cut[side], both(leaf[side], cut));
        }
    })
    for (int side = 0; side < 2; side++) {
        const vector mass = load(batch->masses + side);
        vector stump = zero;
        for (int c = 0; c < batch->classes; c++) stump = higher(stump, right[c].stump[side]);
        NAME(report)(batch, side, minus(mass, leaf[side]), minus(mass, stump), stumps);
    }
}

/* The mass of one class on one side. */
typedef struct {
    vector whole;   /* in all rows so far */
    vector missing; /* in the rows that go with every level */
    vector level;   /* in those and the level at hand */
    vector bonus;   /* the most that setting a level apart adds to a leaf of this class */
} NAME(tally_t);

TARGET INLINE void NAME(end_level)(NAME(tally_t) * tallies, int classes, int is_missing) {
    vector most = repeat(0);
    for (int c = 0; c < classes; c++) most = higher(most, tallies[c].level);
    for (int c = 0; c < classes; c++) {
        tallies[c].bonus = higher(tallies[c].bonus, minus(most, tallies[c].level));
        if (is_missing) tallies[c].missing = tallies[c].level;
        tallies[c].level = tallies[c].missing;
    }
}

TARGET static void NAME(scan_levels)(batch_t *batch, const child_t *child, lanes_t *stumps) {
    const vector zero = repeat(0);
    const int classes = batch->classes;
    int is_missing = !(child->entries[0] & NEW_VALUE);
    NAME(tally_t) tallies[2][MAX_CLASSES];
    vector before[2] = {zero, zero};
    for (int side = 0; side < 2; side++) memset(tallies[side], 0, classes * sizeof **tallies);
    EACH_RUN({
        for (int side = 0; side < 2; side++) {
            NAME(tally_t) *own = tallies[side] + run->label;
            vector mass = minus(upto[side], before[side]);
            if (classes == 2 && !run->label) mass = minus(zero, mass);
            before[side] = upto[side];
            own->whole = plus(own->whole, mass);
            own->level = plus(own->level, mass);
            if (run->cut) NAME(end_level)(tallies[side], classes, is_missing);
        }
        is_missing &= !run->cut;
    })
    for (int side = 0; side < 2; side++) {
        const vector mass = load(batch->masses + side);
        vector leaf = zero, stump = zero;
        for (int c = 0; c < classes; c++) {
            leaf = higher(leaf, tallies[side][c].whole);
            stump = higher(stump, plus(tallies[side][c].whole, tallies[side][c].bonus));
        }
        NAME(report)(batch, side, minus(mass, leaf), minus(mass, stump), stumps);
    }
}

static void NAME(scan)(batch_t *batch, const child_t *child, lanes_t *stumps) {
    if (child->unordered)
        NAME(scan_levels)(batch, child, stumps);
    else if (batch->classes == 2)
        NAME(scan_two_classes)(batch, child, stumps);
    else
        NAME(scan_classes)(batch, child, stumps);
}

#undef VECTORS
#undef NAME
#undef TARGET
#undef vector
#undef repeat
#undef plus
#undef minus
#undef both
#undef half
#undef lower
#undef higher
#undef load
#undef store
#undef OPERATION
#undef REPEAT
#undef LOWER
#undef HIGHER
#undef EACH_ROW
#undef ADD_ROW
#undef EACH_RUN
