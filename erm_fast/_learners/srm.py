"""Structural risk minimisation: the class whose certificate is smallest."""

import math
import sys
from collections.abc import Iterable, Sequence
from dataclasses import replace
from types import FunctionType

from erm_fast._results.certificate import Certificate, rounded
from erm_fast._results.fit import Fit
from erm_fast._results.record import Record, require
from erm_fast._utils.arguments import check_flag, read_number, read_probability
from erm_fast._utils.caller import warn


class SRMResult(Record):
    """The class of rules that `srm` chose. It prints as a table of all the classes.

    Attributes
    ----------
    index
        The position of the chosen class.
    fit
        Its fit. That fit's own `certificate()` does not allow for the choice.
    certificate
        Limits on its true risk that do allow for the choice.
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
    shares: Sequence[float] | None = None,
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
        counted from 0, gets 1/((i + 1)(i + 2)).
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
    fractions = _read_shares(shares, len(classes)) if split_delta else [1.0] * len(classes)
    levels = [_share_of(delta, fraction) for fraction in fractions]
    certificates = tuple(
        _certify(fit, level, method, weights_are_counts)
        for fit, level in zip(classes, levels, strict=True)
    )
    if len({certificate.n for certificate in certificates}) > 1:
        raise ValueError("fits have different total weights. Fit every class on the same sample.")
    _warn_of_unlike_losses(classes)
    if not all(levels):
        warn(
            f"delta={delta!r} is too small to share: {levels.count(0)} of the classes get less "
            "than the least float, so their limits are the loss's whole range. Raise delta."
        )
    index = min(range(len(classes)), key=lambda i: certificates[i].upper)
    level = delta if split_delta else min(delta * len(classes), 1.0)
    return SRMResult(
        index=index,
        fit=classes[index],
        certificate=certificates[index]._at(level),
        certificates=certificates,
    )


def _share_of(delta: float, fraction: float) -> float:
    level = delta * fraction
    # A product this small has few digits, and may have been rounded far upwards.
    return math.nextafter(level, 0) if level < sys.float_info.min and fraction < 1 else level


def _certify(fit: Fit, level: float, method: str, weights_are_counts: bool) -> Certificate:
    certificate = fit.certificate(
        level or math.ulp(0), method=method, weights_are_counts=weights_are_counts
    )
    if level:
        return certificate
    loss_range = fit._measure().loss_range
    assert loss_range is not None
    return replace(certificate, lower=loss_range[0], upper=loss_range[1], method="vacuous")


def _warn_of_unlike_losses(classes: list[Fit]) -> None:
    """Their names agree by now, but a name does not identify a function."""
    functions = [fit._remembered_loss() for fit in classes]
    known = [function for function in functions if function is not None]
    anonymous = [fit for fit in classes if fit._measure().objective in ("<lambda>", "custom")]
    if len(anonymous) > 1 and any(fit._remembered_loss() is None for fit in anonymous):
        cause = "by unnamed losses, which may differ"
    elif anonymous and not all(_same_function(known[0], other) for other in known[1:]):
        cause = "by different unnamed losses"
    else:
        return
    warn(
        f"These fits were scored {cause}, and risks under different losses cannot be compared. "
        "Define one loss with def, and score every class with it."
    )


def _same_function(a: object, b: object) -> bool:
    """A lambda written in a loop is a new object each time, with the same code and values."""
    if not (isinstance(a, FunctionType) and isinstance(b, FunctionType)):
        return a is b

    def parts(f: FunctionType) -> tuple[object, ...]:
        code, cells = f.__code__, [cell.cell_contents for cell in f.__closure__ or ()]
        values = *cells, *(f.__defaults__ or ()), *(f.__kwdefaults__ or {}).values()
        return code.co_code, code.co_consts, code.co_names, [id(value) for value in values]

    return parts(a) == parts(b)


def _comparable(fits: Iterable[Fit]) -> list[Fit]:
    classes = list(fits) if isinstance(fits, Iterable) else None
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


def _read_shares(shares: Sequence[float] | None, count: int) -> list[float]:
    if shares is None:
        return [1 / ((i + 1) * (i + 2)) for i in range(count)]
    fractions = [read_number("shares", share) for share in shares]
    total = math.fsum(fractions)
    if len(fractions) != count or min(fractions) <= 0 or total > 1 + 1e-12:
        raise ValueError(f"shares must be {count} positive fractions with a sum of at most 1.")
    return [fraction / max(total, 1) for fraction in fractions]
