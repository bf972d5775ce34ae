/* Reads a column of at most two different strings as codes, through Arrow's C data interface. */
#ifndef ERM_TEXT_H
#define ERM_TEXT_H

#include "common/cpu.h"

/* The layouts that the interface fixes. */
typedef struct arrow_schema {
    const char *format, *name, *metadata;
    int64_t flags, n_children;
    struct arrow_schema **children, *dictionary;
    void (*release)(struct arrow_schema *);
    void *private_data;
} arrow_schema_t;

typedef struct arrow_array {
    int64_t length, null_count, offset, n_buffers, n_children;
    const void **buffers;
    struct arrow_array **children, *dictionary;
    void (*release)(struct arrow_array *);
    void *private_data;
} arrow_array_t;

typedef struct arrow_stream {
    int (*get_schema)(struct arrow_stream *, arrow_schema_t *);
    int (*get_next)(struct arrow_stream *, arrow_array_t *);
    const char *(*get_last_error)(struct arrow_stream *);
    void (*release)(struct arrow_stream *);
    void *private_data;
} arrow_stream_t;

enum { OFFSETS_32, OFFSETS_64, VIEWS };
enum { VIEW_BYTES = 16, INLINE_BYTES = 12, RUN_ROWS = 64 };

typedef struct {
    const char *bytes;
    int64_t length; /* -1 for a label that is not yet known */
} text_t;

INLINE text_t text_at(const arrow_array_t *chunk, int layout, int64_t row) {
    const int64_t i = chunk->offset + row;
    text_t text;
    if (layout == VIEWS) {
        int32_t view[4]; /* the length, then the bytes or else a prefix, a buffer and an offset */
        const char *place = (const char *)chunk->buffers[1] + i * VIEW_BYTES;
        memcpy(view, place, sizeof view);
        text.length = view[0];
        text.bytes = view[0] <= INLINE_BYTES ? place + 4
                                             : (const char *)chunk->buffers[2 + view[2]] + view[3];
        return text;
    }
    const int32_t *narrow = (const int32_t *)chunk->buffers[1];
    const int64_t *wide = (const int64_t *)chunk->buffers[1];
    const int64_t start = layout == OFFSETS_32 ? narrow[i] : wide[i];
    text.length = (layout == OFFSETS_32 ? narrow[i + 1] : wide[i + 1]) - start;
    text.bytes = (const char *)chunk->buffers[2] + start;
    return text;
}

/* A label of up to 16 bytes as two masked words, so that a comparison needs no branch. */
typedef struct {
    uint64_t words[2], masks[2];
    int64_t length;
} pattern_t;

static pattern_t pattern_of(text_t label, int layout) {
    pattern_t pattern = {{0, 0}, {0, 0}, -1};
    const int skip = layout == VIEWS ? 4 : 0; /* a view is compared whole, with its length */
    if (label.length < 0 || skip + label.length > 16) return pattern;
    const int32_t length = (int32_t)label.length;
    memcpy(pattern.words, &length, skip);
    memcpy((char *)pattern.words + skip, label.bytes, length);
    memset(pattern.masks, 255, skip + length);
    pattern.length = length;
    return pattern;
}

INLINE int matches(const pattern_t *pattern, text_t text, const int layout) {
    uint64_t words[2];
    memcpy(words, text.bytes, sizeof words);
    return !(((words[0] ^ pattern->words[0]) & pattern->masks[0]) |
             ((words[1] ^ pattern->words[1]) & pattern->masks[1]) |
             (layout == VIEWS ? 0 : text.length ^ pattern->length));
}

INLINE int same_text(text_t first, text_t second) {
    return first.length == second.length &&
           (!first.length || !memcmp(first.bytes, second.bytes, first.length));
}

INLINE int is_null(const arrow_array_t *chunk, int64_t row) {
    const uint8_t *valid = chunk->null_count ? (const uint8_t *)chunk->buffers[0] : NULL;
    const int64_t i = chunk->offset + row;
    return valid && !(valid[i >> 3] >> (i & 7) & 1);
}

/* Codes a run of rows, from each of which 16 bytes can be read. Returns whether all are known. */
INLINE int code_short_run(const arrow_array_t *chunk, const int layout, int64_t start,
                          const pattern_t *patterns, int8_t *__restrict codes) {
    int known = 1;
    for (int64_t row = start; row < start + RUN_ROWS; row++) {
        text_t text = {(const char *)chunk->buffers[1] + (chunk->offset + row) * VIEW_BYTES, 0};
        if (layout != VIEWS) text = text_at(chunk, layout, row);
        const int second = matches(patterns + 1, text, layout), null = is_null(chunk, row);
        known &= matches(patterns, text, layout) + second + null > 0;
        codes[row] = (int8_t)(second | -null);
    }
    return known;
}

INLINE int64_t code_rows(const arrow_array_t *shared, const int layout, int64_t row,
                         const text_t *labels, int8_t *__restrict codes) {
    const arrow_array_t chunk = *shared;
    const pattern_t patterns[2] = {pattern_of(labels[0], layout), pattern_of(labels[1], layout)};
    /* The rows before this one can be matched against the patterns. */
    int64_t roomy = patterns[0].length < 0 || patterns[1].length < 0 ? 0 : chunk.length;
    for (int64_t room = 0; layout != VIEWS && roomy > 0 && room < 16;)
        room += text_at(&chunk, layout, --roomy).length;
    while (row < chunk.length) {
        const int64_t stop = row + RUN_ROWS < chunk.length ? row + RUN_ROWS : chunk.length;
        if (row + RUN_ROWS <= roomy && code_short_run(&chunk, layout, row, patterns, codes))
            row = stop;
        for (; row < stop; row++) {
            codes[row] = -1;
            if (is_null(&chunk, row)) continue;
            const text_t text = text_at(&chunk, layout, row);
            /* Try the likelier label first, chosen without a branch. */
            const int guess = text.length == labels[1].length;
            if (same_text(text, labels[guess]))
                codes[row] = (int8_t)guess;
            else if (same_text(text, labels[!guess]))
                codes[row] = (int8_t)!guess;
            else
                return row;
        }
    }
    return row;
}

/* From `row` on, sets the code of each label, 0 or 1, or -1 for a null. Returns the row of the
 * first string that is neither label, or else the chunk's length. */
static int64_t code_text(const arrow_array_t *chunk, int layout, int64_t row, const text_t *labels,
                         int8_t *codes) {
    if (layout == OFFSETS_32) return code_rows(chunk, OFFSETS_32, row, labels, codes);
    if (layout == OFFSETS_64) return code_rows(chunk, OFFSETS_64, row, labels, codes);
    return code_rows(chunk, VIEWS, row, labels, codes);
}

#endif
