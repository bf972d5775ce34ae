"""Structural risk minimisation: the class whose certificate is smallest."""

import math
from collections.abc import Iterable, Set
from dataclasses import replace

from erm_fast._learners.named import in_order, names_of
from erm_fast._learners.threshold.guarantee import ControlledFit
from erm_fast._learners.threshold.result import ThresholdFit
from erm_fast._results.certificate import Certificate, NotCertifiable, rounded
from erm_fast._results.fit import Fit, share_of
from erm_fast._results.record import Record, require
from erm_fast._risk.objectives import Cost, FBeta
from erm_fast._utils.arguments import check_flag, read_number, read_probability
from erm_fast._utils.caller import warn
from erm_fast._utils.types import Data


class SRMResult(Record):
    """The class of rules that `srm` chose. It prints as a table of all the classes.

    Attributes
    ----------
    index
        The position of the chosen class.
    fit
        Its fit, which carries its share of `delta`, so that its own limits allow for the choice.
    certificate
        Limits on its true risk, which allow for the choice.
    certificates
        One for each class, at that class's share of `delta`.

    Examples
    --------
    >>> result = srm(segment_path(range(200), [0] * 100 + [1] * 100, max_cuts=2))
    >>> result.index, len(result.certificates)
    (1, 3)
    """

    index: int
    fit: Fit
    certificate: Certificate
    certificates: tuple[Certificate, ...]

    def __repr__(self) -> str:
        lines = [f"{'class':>5}  {'training':>9}  {'complexity':>10}  {'bound':>9}  {'delta':>9}"]
        for i, c in enumerate(self.certificates):
            lines.append(
                f"{i:>5}  {c.empirical_risk:>9.4g}  {c.upper - c.empirical_risk:>10.4g}  "
                f"{rounded(c.upper, up=True):>9}  {c.delta:>9.3g}"
                + "  <- chosen"
                * (i == self.index)
            )
        return "\n".join([*lines, repr(self.fit), str(self.certificate)])

    def _check(self) -> None:
        require(0 <= self.index < len(self.certificates), "its index is out of range")
        chosen = self.certificates[self.index]
        require(chosen.upper == self.certificate.upper, "its certificates disagree")


def srm(
    fits: Iterable[Fit],
    *,
    delta: float = 0.05,
    shares: Data = None,
    method: str = "auto",
    split_delta: bool = True,
    weights_are_counts: bool = False,
) -> SRMResult:
    """Choose the fit with the smallest certified risk: structural risk minimisation.

    A richer class of rules fits the sample better, but gets wider limits. This takes the least
    upper limit, and shares `delta` among the classes so that the winner's certificate holds. The
    classes and their order must not depend on the sample.

    Parameters
    ----------
    fits
        One fit for each class, simplest first, all on one sample and under one loss.
    delta
        The chance that the winner's certificate may be wrong.
    shares
        Each class's positive fraction of `delta`, with a sum of at most 1. By default class i,
        counted from 0, gets 1/((i + 1)(i + 2)). A dict or a pandas series is paired by its labels:
        with the positions of `fits`, or with their index if they are a series.
    method
        The bound for every fit, as in `Fit.certificate`.
    split_delta
        False gives each of the S classes all of `delta`, and `certificate.delta` reports the Sδ
        that then holds. With `method="hoeffding"`, that is the textbook procedure.
    weights_are_counts
        Declares that a weight of k stands for k independent rows.

    Returns
    -------
    SRMResult
        The chosen fit, and its certificate. Among equals, the first wins.

    Raises
    ------
    NotCertifiable
        If a fit has no certificate.
    ValueError
        If the fits differ in their samples or losses. A loss that is your own function must be one
        object throughout, or for saved fits have one name.

    Examples
    --------
    >>> srm(segment_path(range(300), [0] * 100 + [1] * 100 + [0] * 100)).fit.cuts
    array([100, 200])
    """
    delta = read_probability("delta", delta)
    check_flag("split_delta", split_delta)
    classes = _comparable(fits)
    if shares is not None and not split_delta:
        raise ValueError("shares has no effect with split_delta=False. Leave one of them out.")
    count = len(classes)
    if shares is not None:
        shares = in_order(shares, "shares", names_of(fits) or tuple(range(count)), "fits")
    fractions = _read_shares(shares, count) if split_delta else [1.0] * count
    certificates = tuple(
        fit._with_share(fraction)
        .certificate(delta, method=method, weights_are_counts=weights_are_counts)
        ._at(share_of(delta, fraction) or math.ulp(0))
        for fit, fraction in zip(classes, fractions, strict=True)
    )
    if len({certificate.n for certificate in certificates}) > 1:
        raise ValueError("fits have different total weights. Fit every class on the same sample.")
    _require_one_loss(classes)
    _require_one_positive_class(classes)
    if starved := sum(not share_of(delta, fraction) for fraction in fractions):
        warn(
            f"delta={delta!r} is too small to share: {starved} of the classes get less "
            "than the least float, so their limits are the loss's whole range. Raise delta."
        )
    index = min(range(count), key=lambda i: certificates[i].upper)
    winner = classes[index]._with_share(fractions[index] if split_delta else 1 / count)
    return SRMResult(
        index=index,
        fit=_with_joint_guarantee(winner, classes),
        certificate=certificates[index]._at(delta if split_delta else min(delta * count, 1.0)),
        certificates=certificates,
    )


def _with_joint_guarantee(winner: Fit, classes: list[Fit]) -> Fit:
    """A guarantee has spent its δ on placing the cut, so the winner's may fail if any does."""
    if not isinstance(winner, ControlledFit) or winner.guarantee.delta is None:
        return winner
    guarantees = [fit.guarantee for fit in classes if isinstance(fit, ControlledFit)]
    if (total := math.fsum(guarantee.delta or 0 for guarantee in guarantees)) >= 1:
        raise NotCertifiable(
            f"The deltas of these fits' guarantees add up to {total:g}, so the winner's would "
            "promise nothing. Give control_threshold a smaller delta for each."
        )
    return replace(winner, guarantee=replace(winner.guarantee, delta=total))


def _require_one_loss(classes: list[Fit]) -> None:
    """Their names agree by now, but a name does not identify a function."""
    scored = [fit for fit in classes if fit._measure().objective is not None]
    known = [loss for fit in scored if (loss := fit._remembered_loss()) is not None]
    if any(loss != known[0] for loss in known):
        cause = "by different functions"
    elif len(known) < len(scored) > 1 and scored[0]._measure().objective in ("<lambda>", "custom"):
        cause = "by unnamed losses, which a saved fit does not keep"
    else:
        return
    raise ValueError(
        f"fits were scored {cause}, and risks under different losses cannot be compared. "
        "Define one loss with def, and score every class with it."
    )


def _require_one_positive_class(classes: list[Fit]) -> None:
    """A cost or an F score is another loss once the classes change places."""
    cuts = [fit for fit in classes if isinstance(fit, ThresholdFit)]
    if len({fit.tp + fit.fn for fit in cuts if isinstance(fit.objective, Cost | FBeta)}) > 1:
        raise ValueError(
            "fits have different numbers of positives. Fit every class on one sample, with one "
            "pos_label."
        )


def _comparable(fits: Iterable[Fit]) -> list[Fit]:
    # The order of a set depends on the sample, through the fits' hashes.
    classes = list(fits) if isinstance(fits, Iterable) and not isinstance(fits, Set) else None
    if classes is None or not all(isinstance(fit, Fit) for fit in classes):
        raise TypeError("fits must be a list of fits, one per class, such as segment_path gives.")
    if not classes:
        raise ValueError("fits is empty. At least one class is needed.")
    objectives, ranges = zip(*(fit._measure() for fit in classes), strict=True)
    aspects = {
        "sample sizes": {fit.n for fit in classes},
        # A fit of bare numbers does not know its objective.
        "objectives": set(objectives) - {None},
        "loss ranges": set(ranges),
    }
    for aspect, found in aspects.items():
        if len(found) > 1:
            listed = ", ".join(sorted(map(str, found)))
            raise ValueError(
                f"fits have different {aspect} ({listed}). Fit every class on one sample and loss."
            )
    return classes


def _read_shares(shares: Data, count: int) -> list[float]:
    if shares is None:
        return [1 / ((i + 1) * (i + 2)) for i in range(count)]
    fractions = [read_number("shares", share) for share in shares]
    total = math.fsum(fractions)
    if len(fractions) != count or min(fractions) <= 0 or total > 1 + 1e-12:
        raise ValueError(f"shares must be {count} positive fractions with a sum of at most 1.")
    return [fraction / max(total, 1) for fraction in fractions]
