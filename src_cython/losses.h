/* The losses of a threshold. Each rises with both kinds of error, which is all that pruning
 * needs. */
#ifndef ERM_LOSSES_H
#define ERM_LOSSES_H

#include <math.h>

#include "cpu.h"

enum Formula { LINEAR, RATES, F_SCORE, MATTHEWS, CORNER };

/* LINEAR and F_SCORE weigh a false positive by `a` and a false negative by `b`. For the others,
 * `a` is the mass of the negatives and `b` that of the positives. */
typedef struct {
    int formula;
    double a, b;
} loss_t;

/* (1 - MCC)/2. Near MCC = 1 that difference would cancel, so it comes from 1 - MCC^2, which is
 * the share of the Gini impurity that the split leaves. */
INLINE double matthews_loss(double negatives, double positives, double tp, double fp, double fn,
                            double tn) {
    const double flagged = tp + fp, passed = fn + tn;
    if (flagged == 0 || passed == 0) return 0.5;
    const double youden = tp / positives * (tn / negatives) - fp / negatives * (fn / positives);
    const double mcc = youden * sqrt(positives) / sqrt(flagged) * sqrt(negatives) / sqrt(passed);
    const double impurity = tp * (fp / flagged) + fn * (tn / passed);
    return (mcc > 0.5 ? (impurity / positives + impurity / negatives) / (1 + mcc) : 1 - mcc) / 2;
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

#endif
