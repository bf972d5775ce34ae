"""A cut that was chosen on rows which no bound covers."""

from typing import NoReturn

from erm_fast._learners.threshold.guarantee import Guarantee
from erm_fast._learners.threshold.result import ThresholdFit
from erm_fast._results.certificate import NotCertifiable
from erm_fast._results.record import require


class UncertifiedFit(ThresholdFit):
    """A `ThresholdFit` whose `certificate` and `intervals` raise `NotCertifiable`.

    `ExactThresholdClassifier` gives one with folds, or when its held-out rows share groups. To
    certify the rule, `evaluate` it on new rows.

    Attributes
    ----------
    reason
        Why no bound applies.
    guarantee
        The target that the rule meets on its own sample, if it was given one with `delta=None`.

    Examples
    --------
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from erm_fast.estimators import ExactThresholdClassifier
    >>> X, y = [[i % 10] for i in range(400)], [i % 10 > 4 for i in range(400)]
    >>> ExactThresholdClassifier(GaussianNB(), cv=5).fit(X, y).threshold_fit_.certificate()
    Traceback (most recent call last):
    erm_fast.NotCertifiable: With folds, the cut is chosen on the scores of other models ...
    """

    reason: str
    guarantee: Guarantee | None = None

    def _observations(self, weights_are_counts: bool) -> NoReturn:
        raise NotCertifiable(self.reason)

    def _promise(self) -> str | None:
        return None if self.guarantee is None else str(self.guarantee)

    def _check(self) -> None:
        super()._check()
        require(self.guarantee is None or self.guarantee.delta is None, "it promises a rate")


def without_certificate(fit: ThresholdFit, reason: str) -> UncertifiedFit:
    fields = {name: getattr(fit, name) for name in ThresholdFit._types}
    return UncertifiedFit(**fields, guarantee=getattr(fit, "guarantee", None), reason=reason)
