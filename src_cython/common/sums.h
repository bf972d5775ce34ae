/* Compensated addition (Knuth's two-sum), so that totals agree across row orders. */
#ifndef ERM_SUMS_H
#define ERM_SUMS_H

#include "common/cpu.h"

typedef struct {
    double rounded; /* the plain sum */
    double lost;    /* what its roundings dropped */
} sum_t;

INLINE void sum_add(sum_t *sum, double term) {
    double rounded = sum->rounded + term;
    double absorbed = rounded - sum->rounded;
    sum->lost += (sum->rounded - (rounded - absorbed)) + (term - absorbed);
    sum->rounded = rounded;
}

INLINE double sum_value(const sum_t *sum) { return sum->rounded + sum->lost; }

#endif
