"""Markers whose true rates are known, and whether the intervals of their reports hold them."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

import erm_fast as ef
from erm_fast._reporting.approximate import RATES
from erm_fast._results.text import MEASURES


class Normal(NamedTuple):
    """Negatives are standard normal. With a `step`, values are rounded down to its multiples."""

    shift: float
    prevalence: float
    spread: float = 1
    step: float = 0

    def draw(self, n, rng):
        y = rng.random(n) < self.prevalence
        x = np.where(y, self.shift + self.spread * rng.normal(size=n), rng.normal(size=n))
        return (np.floor(x / self.step) * self.step if self.step else x), y

    def below(self, t):
        """The shares of the negatives and of the positives that lie below t."""
        t = np.ceil(t / self.step) * self.step if self.step else t
        return ndtr(t), ndtr((t - self.shift) / self.spread)

    def cuts(self):
        return np.arange(-9, 12, self.step or 0.001)


class Step(NamedTuple):
    """The marker is uniform, and the chance of a positive jumps from `low` to `high` at `cut`."""

    low: float
    high: float
    cut: float

    @property
    def prevalence(self):
        return self.low * self.cut + self.high * (1 - self.cut)

    def draw(self, n, rng):
        x = rng.random(n)
        return x, rng.random(n) < np.where(x < self.cut, self.low, self.high)

    def below(self, t):
        shares = (1 - self.low) / (1 - self.prevalence), self.low / self.prevalence
        return tuple(np.interp(t, [0, self.cut, 1], [0, share * self.cut, 1]) for share in shares)

    def cuts(self):
        return np.array([0, self.cut, 1])


class Visits(NamedTuple):
    """Clusters of 8 rows, or of 8 on average. Over all rows, the marker is `Normal(shift, 0.4)`."""

    shift: float
    correlation: float
    one_label: bool
    equal_sizes: bool

    @property
    def marginal(self):
        return Normal(self.shift, 0.4)

    def draw(self, count, rng, markers=1):
        sizes = np.full(count, 8) if self.equal_sizes else rng.geometric(1 / 8, count)
        clusters = np.arange(count).repeat(sizes)
        chances = rng.random(count) < 0.4 if self.one_label else rng.beta(1.2, 1.8, count)
        y = rng.random(len(clusters)) < chances[clusters]
        shared, own = rng.normal(size=(markers, count)), rng.normal(size=(markers, len(y)))
        noise = self.correlation**0.5 * shared[:, clusters] + (1 - self.correlation) ** 0.5 * own
        return *(noise + self.shift * y), y, clusters


MARKERS = {
    "noise": Normal(0, 0.3),
    "weak": Normal(0.3, 0.5),
    "moderate": Normal(1, 0.5),
    "strong": Normal(2.5, 0.4),
    "ties": Normal(1, 0.3, step=1),
    "rare positives": Normal(1, 0.05),
    "rare and strong": Normal(2, 0.1),
    "wide positives": Normal(1, 0.3, spread=3),
    "narrow positives": Normal(1, 0.3, spread=0.3),
    "uneven step": Step(0.05, 0.55, 0.4),
    "early step": Step(0.05, 0.5, 0.1),
    "late step": Step(0.1, 0.8, 0.9),
}


def true_figures(marker, fit):
    """By the name of each row of a report."""
    negatives, positives = marker.below(marker.cuts())
    area = np.diff(positives) @ (negatives[1:] + negatives[:-1]) / 2
    fpr = tpr = float(fit.direction == "always")
    if fit.direction == ">=":
        fpr, tpr = (1 - share for share in marker.below(fit.threshold))
    elif fit.direction == "<=":
        fpr, tpr = marker.below(fit.threshold + 1e-9)
    p = marker.prevalence
    tops = [tpr, 1 - tpr, p * tpr, (1 - p) * (1 - fpr)]
    bottoms = [fpr, 1 - fpr, tops[2] + (1 - p) * fpr, tops[3] + p * (1 - tpr)]
    with np.errstate(all="ignore"):
        rates = tpr, 1 - fpr, tpr - fpr, *np.divide(tops, bottoms)
    figures = {MEASURES[name]: rate for name, rate in zip(RATES, rates, strict=True)}
    gaps = negatives - positives
    # Where the marker is noise, every cut-off is best. One is named beforehand.
    figures["Cut-off"] = marker.cuts()[gaps.argmax()] if gaps.any() else 0.5
    return figures | {"Area under the ROC curve": area}


def held(report, marker):
    """For each interval that the report prints, whether it holds the truth."""
    truth, found = true_figures(marker, report.fit), {}
    if report.curve.direction == "<=":
        truth["Area under the ROC curve"] = 1 - truth["Area under the ROC curve"]
    for row in report.to_frame().itertuples():
        if np.isnan(value := truth.get(row.measure, np.nan)):
            continue
        if row.measure == "Cut-off" and report.cutoff_set:
            # A set of the wrong direction claims nothing of this cut-off.
            is_claimed = report.curve.direction == ">=" or bool(report.cutoff_set._parts)
            found[row.measure, "guaranteed"] = value in report.cutoff_set or not is_claimed
        elif row.basis == "guaranteed":
            found[row.measure, "guaranteed"] = row.lower <= value <= row.upper
        if report.bootstrap if row.measure == "Cut-off" else row.approximate_lower is not None:
            limits = ef.Interval(None, row.approximate_lower, row.approximate_upper)
            found[row.measure, "approximate"] = value in limits
    return found


def coverage(outcomes):
    """From what `held` gave on many samples."""
    keys = dict.fromkeys(key for outcome in outcomes for key in outcome)
    return {key: np.mean([found[key] for found in outcomes if key in found]) for key in keys}


def samples(source, size, count, **options):
    """Seeded ones, in which each class has at least two rows, or two clusters."""
    rng = np.random.default_rng(size)
    while count:
        sample = source.draw(size, rng, **options)
        y, units = sample[-2:] if isinstance(source, Visits) else (sample[1], np.arange(size))
        if min(len(np.unique(units[y])), len(np.unique(units[~y]))) >= 2:
            count -= 1
            yield sample
