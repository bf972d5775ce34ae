/* Copies rows about, whatever their dtype: a tile of a matrix transposed, or rows into groups. */
#ifndef ERM_TILES_H
#define ERM_TILES_H

#include "common/columns.h"

#define STRIP_ROWS 16

#define TRANSPOSE(size)                                                                           \
    for (ptrdiff_t start = 0; start < n; start += STRIP_ROWS) {                                   \
        const int count = (int)(n - start < STRIP_ROWS ? n - start : STRIP_ROWS);                 \
        const char *rows = first->data + start * stride;                                          \
        for (int i = 0; i < STRIP_ROWS; i++)                                                      \
            for (ptrdiff_t byte = 0; byte < width * size + 63; byte += 64)                        \
                prefetch((uintptr_t)rows + (i + 2 * STRIP_ROWS) * stride + byte);                 \
        for (ptrdiff_t j = 0; j < width; j++)                                                     \
            for (int i = 0; i < count; i++)                                                       \
                memcpy(out + j * pitch + (start + i) * size, rows + j * step + i * stride, size); \
    }

/* Copies `width` columns, `step` bytes apart, so each is contiguous and `pitch` from the last. */
static void transpose_tile(const column_t *first, ptrdiff_t step, ptrdiff_t width,
                           char *__restrict out, ptrdiff_t pitch) {
    const ptrdiff_t n = first->length, stride = first->stride;
    switch (first->size) {
        case 1: TRANSPOSE(1) break;
        case 2: TRANSPOSE(2) break;
        case 4: TRANSPOSE(4) break;
        default: TRANSPOSE(8)
    }
}

#define PLACE_ROWS(size)                           \
    for (ptrdiff_t i = 0; i < column->length; i++) \
    memcpy(out + (size_t)places[i] * size, data + i * stride, size)

/* Copies row i to out[places[i]]. */
static void place_rows(const column_t *column, const uint32_t *places, char *__restrict out) {
    const char *data = column->data;
    const ptrdiff_t stride = column->stride;
    switch (column->size) {
        case 1: PLACE_ROWS(1); break;
        case 2: PLACE_ROWS(2); break;
        case 4: PLACE_ROWS(4); break;
        default: PLACE_ROWS(8);
    }
}

#endif
