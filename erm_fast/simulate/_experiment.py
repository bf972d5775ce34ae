"""Fits a learner to many fresh samples, and sets its claims beside the truth."""

import contextlib
import math
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from erm_fast._learners.srm import SRMResult
from erm_fast._results.certificate import NotCertifiable
from erm_fast._results.fit import Fit
from erm_fast._utils.arguments import read_integer, read_probability
from erm_fast._utils.caller import warn
from erm_fast._utils.progress import progress_line
from erm_fast._utils.types import Array
from erm_fast.simulate._base import Distribution
from erm_fast.simulate._frontier import Criterion

#: Seconds before progress is first shown.
_QUIET = 1.0


@dataclass(frozen=True, eq=False, repr=False)
class Experiment:
    """What `run` found. It prints as a table of means.

    The arrays of risks and limits have a row for each size, and a column for each repeat.

    Attributes
    ----------
    sizes
        The sample sizes.
    training_risk
        Each fit's risk on its own sample.
    true_risk
        Its risk on the distribution.
    lower, upper
        The limits of its certificate, or NaN where one was refused.
    delta
        The chance that each certificate may be wrong.
    bayes_risk
        The least true risk of any rule, under the learner's own objective. NaN if that changed
        between samples.

    Examples
    --------
    >>> import erm_fast
    >>> run(Steps([0.5]), erm_fast.fit_threshold, [10, 100], repeats=5).true_risk.shape
    (2, 5)
    """

    sizes: Array
    training_risk: Array
    true_risk: Array
    lower: Array
    upper: Array
    delta: float
    bayes_risk: float

    @property
    def coverage(self) -> Array:
        """For each size, the share of repeats with no false certificate. NaN if none was given.

        Examples
        --------
        >>> import erm_fast
        >>> run(Ramp(), erm_fast.fit_threshold, [10, 100], repeats=5).coverage
        array([1., 1.])
        """
        wrong = (self.true_risk < self.lower) | (self.true_risk > self.upper)
        return np.where(np.isnan(self.upper).all(axis=1), np.nan, 1 - wrong.mean(axis=1))

    @property
    def mean_upper(self) -> Array:
        """For each size, the mean upper limit of the certificates given. NaN if there were none.

        Examples
        --------
        >>> import erm_fast
        >>> run(Ramp(), erm_fast.fit_memorizer, [10, 100], repeats=5).mean_upper
        array([1., 1.])
        """
        return np.ma.masked_invalid(self.upper).mean(axis=1).filled(np.nan)

    def __repr__(self) -> str:
        means = self.training_risk.mean(axis=1), self.true_risk.mean(axis=1), self.mean_upper
        lines = [f"{'n':>9}  {'training':>8}  {'true':>8}  {'bound':>8}  {'coverage':>8}"]
        for n, *figures in zip(self.sizes, *means, self.coverage, strict=True):
            cells = ("-" if math.isnan(figure) else f"{figure:.4f}" for figure in figures)
            lines.append(f"{n:>9,}  " + "  ".join(cell.rjust(8) for cell in cells))
        repeats = self.upper.shape[1]
        lines.append(f"Bayes risk {self.bayes_risk:.4f}; {repeats} repeats; delta {self.delta:g}")
        return "\n".join(lines)


def _trial(
    distribution: Distribution, result: Any, delta: float, method: str
) -> tuple[float, float, float, float]:
    if isinstance(result, SRMResult):
        fit, certificate = result.fit, result.certificate
        if method != "auto" or certificate.delta != delta:
            raise ValueError(
                f"srm certified at delta={certificate.delta:g}. Give run that delta, and give "
                "any method to srm itself."
            )
    elif isinstance(result, Fit):
        fit, certificate = result, None
        with contextlib.suppress(NotCertifiable):
            certificate = fit.certificate(delta, method=method)
    else:
        raise TypeError(f"learner must return a fit or srm's result; got {type(result).__name__}.")
    limits = (math.nan, math.nan) if certificate is None else (certificate.lower, certificate.upper)
    return fit.empirical_risk, distribution.risk(fit), *limits


def _bayes_risk(distribution: Distribution, criteria: set[Criterion | None]) -> float:
    if len(criteria) == 1:
        return distribution._least_risk(*criteria)
    warn(
        "The learner's objective changed from sample to sample, so there is no one Bayes risk "
        "and bayes_risk is NaN. Give it a fixed objective."
    )
    return math.nan


def run(
    distribution: Distribution,
    learner: Callable[[Array, Array], Fit | SRMResult],
    sizes: Iterable[int],
    *,
    repeats: int = 100,
    delta: float = 0.05,
    method: str = "auto",
    seed: int = 0,
) -> Experiment:
    """Fit a learner to many fresh samples, and record its claims beside the truth.

    A long run shows progress on a terminal.

    Parameters
    ----------
    distribution
        Where the samples come from. It must know the true risk of the learner's fits.
    learner
        A function of `(x, y)` that returns a fit, or the result of `erm_fast.srm`.
    sizes
        The sample sizes.
    repeats
        How many samples of each size.
    delta
        The chance that each certificate may be wrong. A learner that calls `srm` must use the same.
    method
        The bound, as in `Fit.certificate`. For `srm`, give it there instead.
    seed
        The same seed gives every learner the same samples.

    Returns
    -------
    Experiment
        The training risks, true risks and certificates.

    Examples
    --------
    >>> import erm_fast
    >>> run(Steps([0.8]), erm_fast.fit_memorizer, [100], repeats=3)
            n  training      true     bound  coverage
          100    0.0000    0.8000    1.0000    1.0000
    Bayes risk 0.2000; 3 repeats; delta 0.05
    """
    if not isinstance(distribution, Distribution):
        raise TypeError(f"distribution must be a simulate.Distribution; got {distribution!r}.")
    lengths = [read_integer("sizes", n, least=1) for n in sizes]
    if not lengths:
        raise ValueError("sizes is empty. At least one sample size is needed.")
    repeats, delta = read_integer("repeats", repeats, least=1), read_probability("delta", delta)
    seed = read_integer("seed", seed, least=0)
    trials, criteria = [], set()
    total, on_terminal = len(lengths) * repeats, sys.stderr is not None and sys.stderr.isatty()
    with progress_line(bool(on_terminal), "Fits", total, delay=_QUIET, leave=False) as advance:
        for n in lengths:
            for repeat in range(repeats):
                x, y = distribution.sample(n, np.random.SeedSequence([seed, n, repeat]))
                result = learner(x, y)
                trials.append(_trial(distribution, result, delta, method))
                fit = result.fit if isinstance(result, SRMResult) else result
                criteria.add(distribution._criterion(fit))
                advance()
    figures = np.array(trials).T.reshape(4, len(lengths), repeats)
    figures.setflags(write=False)
    training, true, lower, upper = figures
    bayes_risk = _bayes_risk(distribution, criteria)
    return Experiment(np.array(lengths), training, true, lower, upper, delta, bayes_risk)
