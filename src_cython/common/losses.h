/* The losses of a threshold. Each rises with both kinds of error, which is all that pruning
 * needs. */
#ifndef ERM_LOSSES_H
#define ERM_LOSSES_H

#include <math.h>

#include "common/cpu.h"

enum Formula { LINEAR, RATES, F_SCORE, MATTHEWS, CORNER };

/* LINEAR and F_SCORE weigh a false positive by `a` and a false negative by `b`. For the others,
 * fit_loss sets `a` to the mass of the negatives and `b` to that of the positives. */
typedef struct {
    int formula; /* a Formula */
    double a;    /* for the negatives */
    double b;    /* for the positives */
} loss_t;

/* losses.pxd defines this, and the search's C calls it. */
static inline int fit_loss(loss_t *loss, double negatives, double positives, int mass_bits);

/* (1 - MCC)/2. Near MCC = 1 that difference would cancel, so it comes from 1 - MCC^2, which is
 * the share of the Gini impurity that the split leaves. */
INLINE double matthews_loss(double negatives, double positives, double tp, double fp, double fn,
                            double tn) {
    const double flagged = tp + fp, passed = fn + tn;
    const double youden = tp / positives * (tn / negatives) - fp / negatives * (fn / positives);
    const double mcc = youden * sqrt(positives) / sqrt(flagged) * sqrt(negatives) / sqrt(passed);
    const double impurity = tp * (fp / flagged) + fn * (tn / passed);
    const double near_one = (impurity / positives + impurity / negatives) / (1 + mcc);
    return flagged == 0 || passed == 0 ? 0.5 : (mcc > 0.5 ? near_one : 1 - mcc) / 2;
}

INLINE double loss_at(loss_t loss, double tp, double fp, double fn, double tn) {
    const double a = loss.a, b = loss.b;
    switch (loss.formula) {
        case LINEAR: return a * fp + b * fn;
        case RATES: return fp / a + fn / b;
        case F_SCORE: return (a * fp + b * fn) / (a * fp + b * fn + (a + b) * tp);
        case MATTHEWS: return matthews_loss(a, b, tp, fp, fn, tn);
        default: return fp / a * (fp / a) + fn / b * (fn / b);
    }
}

/* The counts of many rules. */
typedef struct {
    const double *tp; /* positives flagged */
    const double *fp; /* negatives flagged */
    const double *fn; /* positives not flagged */
    const double *tn; /* negatives not flagged */
} cells_t;

/* With the formula a constant, each loop is compiled to vectors. */
#define SCORE_ALL(constant)                                                \
    case constant:                                                         \
        loss.formula = constant;                                           \
        INDEPENDENT                                                        \
        for (int i = 0; i < count; i++)                                    \
            losses[i] = loss_at(loss, c.tp[i], c.fp[i], c.fn[i], c.tn[i]); \
        break;

INLINE int score_all_loop(loss_t loss, cells_t c, int count, double *losses) {
    switch (loss.formula) {
        SCORE_ALL(LINEAR)
        SCORE_ALL(RATES)
        SCORE_ALL(F_SCORE)
        SCORE_ALL(MATTHEWS)
        SCORE_ALL(CORNER)
    }
    return 0;
}
DEFINE_DISPATCH(score_all, (loss_t loss, cells_t c, int count, double *losses),
                (loss, c, count, losses))

/* The least of `least` and some losses. Being at least 0, they sort as their bits do. */
INLINE double least_of(const double *losses, int count, double least) {
    int64_t best, bits;
    memcpy(&best, &least, sizeof best);
    for (int i = 0; i < count; i++) {
        memcpy(&bits, losses + i, sizeof bits);
        best = bits < best ? bits : best;
    }
    memcpy(&least, &best, sizeof best);
    return least;
}

#endif
