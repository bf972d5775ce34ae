/* Strings in Arrow's C data interface. */
#ifndef ERM_TEXT_H
#define ERM_TEXT_H

#include "common/cpu.h"

/* The interface fixes these three structs. */
typedef struct arrow_schema {
    const char *format;                     /* the type's code */
    const char *name;                       /* the column's, or NULL */
    const char *metadata;                   /* packed keys and values, or NULL */
    int64_t flags;                          /* such as whether it can hold nulls */
    int64_t n_children;                     /* 0 for strings */
    struct arrow_schema **children;         /* of a nested type */
    struct arrow_schema *dictionary;        /* the type of the levels, or NULL */
    void (*release)(struct arrow_schema *); /* NULL once released */
    void *private_data;                     /* the producer's */
} arrow_schema_t;

typedef struct arrow_array {
    int64_t length;                        /* in rows */
    int64_t null_count;                    /* -1 if unknown */
    int64_t offset;                        /* of the first row in the buffers */
    int64_t n_buffers;                     /* at least 3 for strings */
    int64_t n_children;                    /* 0 for strings */
    const void **buffers;                  /* validity bits, offsets or views, and then bytes */
    struct arrow_array **children;         /* of a nested type */
    struct arrow_array *dictionary;        /* the levels, or NULL */
    void (*release)(struct arrow_array *); /* NULL once released */
    void *private_data;                    /* the producer's */
} arrow_array_t;

typedef struct arrow_stream {
    int (*get_schema)(struct arrow_stream *, arrow_schema_t *); /* 0 on success */
    int (*get_next)(struct arrow_stream *, arrow_array_t *);    /* a released array at the end */
    const char *(*get_last_error)(struct arrow_stream *);       /* NULL if there is no message */
    void (*release)(struct arrow_stream *);                     /* NULL once released */
    void *private_data;                                         /* the producer's */
} arrow_stream_t;

enum { OFFSETS_32, OFFSETS_64, VIEWS };
enum { VIEW_BYTES = 16, INLINE_BYTES = 12 };

typedef struct {
    const char *bytes; /* with no terminator */
    int64_t length;    /* in bytes; -1 for a label that is not yet known */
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

INLINE int is_null(const arrow_array_t *chunk, int64_t row) {
    const uint8_t *valid = chunk->null_count ? (const uint8_t *)chunk->buffers[0] : NULL;
    const int64_t i = chunk->offset + row;
    return valid && !(valid[i >> 3] >> (i & 7) & 1);
}

#endif
