"""The rates that follow from a rule's four counts."""

import math

from erm_fast._utils.kernel_types import Confusion


class Rates:
    tp: int | float
    fp: int | float
    fn: int | float
    tn: int | float

    @property
    def errors(self) -> int | float:
        """The misclassified rows, or their total weight."""
        return self.fp + self.fn

    @property
    def sensitivity(self) -> float:
        """The share of positives that are flagged. NaN without positives."""
        return _share(self.tp, self.fn)

    @property
    def recall(self) -> float:
        """Another name for `sensitivity`."""
        return self.sensitivity

    @property
    def specificity(self) -> float:
        """The share of negatives that are not flagged. NaN without negatives."""
        return _share(self.tn, self.fp)

    @property
    def precision(self) -> float:
        """The share of flagged rows that are positive. NaN when none is flagged."""
        return _share(self.tp, self.fp)

    @property
    def ppv(self) -> float:
        """The positive predictive value, which is another name for `precision`."""
        return self.precision

    @property
    def npv(self) -> float:
        """The share of unflagged rows that are negative. NaN when all are flagged."""
        return _share(self.tn, self.fn)

    @property
    def flag_rate(self) -> float:
        """The share of rows that are flagged."""
        return _share(self.tp + self.fp, self.fn + self.tn)

    def _counts(self) -> Confusion:
        return Confusion(self.tp, self.fp, self.fn, self.tn)


def _share(part: float, rest: float) -> float:
    return part / (part + rest) if part + rest else math.nan
