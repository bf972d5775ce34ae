"""Two classes on one score, labelled -1 and +1."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from erm_fast._inputs.column import Column
from erm_fast._results.fit import Fit
from erm_fast._results.rule_model import Memorized, RuleModel, breakpoints
from erm_fast._risk.objectives import ERROR_RATE
from erm_fast._utils.arguments import read_integer, read_number, read_probability
from erm_fast._utils.kernel_types import Confusion
from erm_fast._utils.types import Array
from erm_fast.simulate._base import (
    NORMAL,
    Distribution,
    draw_labels,
    model_of,
    read_rate,
    unknown_risk,
)
from erm_fast.simulate._frontier import Criterion, Frontier, least_risk


def _flags(fit: Fit, model: RuleModel, points: Array) -> Array:
    predicted = fit._apply([Column(points)])
    return predicted >= 0 if model.is_regression else predicted == 1


class _OnALine(Distribution):
    @abstractmethod
    def _below(self, x: Array) -> Array:
        """Rows P(X < x, y = -1) and P(X < x, y = +1)."""

    @abstractmethod
    def _frontier(self) -> Frontier:
        """The rules that flag the likeliest positives first."""

    def _least_error(self, edges: Array) -> float:
        """Of the rules that are constant between these edges."""
        return float(np.diff(self._below(edges)).min(axis=0).sum())

    def _pieces(self, fit: Fit, model: RuleModel) -> tuple[Array, Array]:
        """Edges between which the rule is constant, and whether it flags each piece."""
        inner = np.unique(np.array(breakpoints(model), np.float64))
        edges = np.concatenate([[-np.inf], inner, [np.inf]])
        if isinstance(model.form, Memorized):
            return edges, np.array([model.form.default == 1])
        reach = 1 + 2 * abs(inner).max(initial=0)
        ends = np.concatenate([[-reach], inner, [reach]])
        return edges, _flags(fit, model, (ends[:-1] + ends[1:]) / 2)

    def confusion(self, fit: Fit) -> tuple[float, float, float, float]:
        """Compute the true probability of each of a rule's four outcomes.

        Parameters
        ----------
        fit
            A threshold, segments, box, memorizer or linear fit, on one column of numbers. A
            regression is read by its sign.

        Returns
        -------
        tuple of float
            `(tp, fp, fn, tn)`, with +1 as the positive label. They add up to 1.

        Examples
        --------
        >>> import erm_fast
        >>> Ramp(0, 1).confusion(erm_fast.fit_threshold([0, 0.5], [-1, 1]))
        (0.375, 0.125, 0.125, 0.375)
        """
        edges, flagged = self._pieces(fit, model_of(self, fit, 1))
        neg, pos = np.diff(self._below(edges))
        tp, fp, fn, tn = (float(m[side].sum()) for side in (flagged, ~flagged) for m in (pos, neg))
        return tp, fp, fn, tn

    def risk(self, fit: Fit) -> float:
        """Compute a rule's true risk: its objective for a threshold, and otherwise its error rate.

        Parameters
        ----------
        fit
            A fit that `confusion` takes, unless its objective was your own function.

        Returns
        -------
        float
            The risk.

        Examples
        --------
        >>> import erm_fast
        >>> Ramp(0, 1).risk(erm_fast.fit_threshold([0, 0.5], [-1, 1]))
        0.25
        """
        masses, criterion = Confusion(*self.confusion(fit)), self._scored_by(fit)
        if not criterion.objective._is_remembered:
            raise unknown_risk(self, fit)
        return criterion.risk(masses)

    def _scored_by(self, fit: Fit) -> Criterion:
        model = fit._model()
        return Criterion(fit._objective(), bool(model and model.positive_label == -1))

    def _criterion(self, fit: Fit) -> Criterion | None:
        # A caller's subclass that measures risk in its own way is taken at its word.
        theirs = [k for k in type(self).__mro__ if not k.__module__.startswith("erm_fast.")]
        is_theirs = any({"risk", "bayes_risk"} & vars(kind).keys() for kind in theirs)
        if is_theirs or fit._objective() is ERROR_RATE:
            return None
        return self._scored_by(fit)

    def _least_risk(self, criterion: Criterion | None) -> float:
        return self.bayes_risk if criterion is None else least_risk(self._frontier(), criterion)


@dataclass(frozen=True)
class Steps(_OnALine):
    """Two classes on a line: x is uniform on [0, 1), and P(y = +1) is a step function of it.

    One rate and no cuts is pure noise. It knows the risk of thresholds, segments, boxes, linear
    fits and memorizers.

    Parameters
    ----------
    rates
        P(y = +1) on each step, from left to right.
    cuts
        Where the steps meet: rising, strictly between 0 and 1, and one fewer than `rates`.
    levels
        If given, x is rounded down to this many values, which makes heavy ties.

    Examples
    --------
    >>> Steps(rates=[0.1, 0.9], cuts=[0.5]).bayes_risk
    0.1
    """

    rates: Sequence[float]
    cuts: Sequence[float] = ()
    levels: int | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "rates", tuple(read_rate("rates", rate) for rate in self.rates))
        object.__setattr__(self, "cuts", tuple(read_probability("cuts", c) for c in self.cuts))
        if len(self.rates) != len(self.cuts) + 1 or (np.diff(self.cuts) <= 0).any():
            raise ValueError("cuts must increase, and rates must have one more entry than cuts.")
        if self.levels is not None:
            read_integer("levels", self.levels, least=1, most=10**6)

    def draw(self, n: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """Draw independent rows, from a generator.

        Parameters
        ----------
        n
            The number of rows.
        rng
            The source of randomness.

        Returns
        -------
        tuple of ndarray
            `(x, y)`, each of shape (n,).

        Examples
        --------
        >>> import numpy as np
        >>> Steps([0.5]).draw(5, np.random.default_rng(0))[0].shape
        (5,)
        """
        x = rng.random(n)
        y = draw_labels(np.take(self.rates, np.searchsorted(self.cuts, x, side="right")), n, rng)
        return (x if self.levels is None else np.floor(x * self.levels) / self.levels), y

    def _below(self, x: Array) -> Array:
        edges = np.array([0, *self.cuts, 1])
        rates = np.array([np.subtract(1, self.rates), self.rates])
        return np.array([np.interp(x, edges, [0, *np.cumsum(np.diff(edges) * r)]) for r in rates])

    def _edges(self) -> Array:
        levels = self.levels
        return np.array([0, *self.cuts, 1]) if levels is None else np.arange(levels + 1) / levels

    def _pieces(self, fit: Fit, model: RuleModel) -> tuple[Array, Array]:
        if self.levels is None:
            return super()._pieces(fit, model)
        return self._edges(), _flags(fit, model, self._edges()[:-1])

    def _frontier(self) -> Frontier:
        masses = np.diff(self._below(self._edges()))
        # Pieces of one rate make a single straight stretch, however many levels there are.
        _, rank = np.unique((masses[1] / masses.sum(axis=0)).round(9), return_inverse=True)
        corners = [np.append(0, np.bincount(rank, mass).cumsum()) for mass in masses]
        knots = np.arange(len(corners[0]))
        return Frontier(knots, lambda at: np.array([np.interp(at, knots, c) for c in corners]))

    @property
    def bayes_risk(self) -> float:
        """The least error rate of any rule on x, after any rounding to `levels`.

        Examples
        --------
        >>> Steps([0.8]).bayes_risk
        0.2
        """
        return round(self._least_error(self._edges()), 15)


@dataclass(frozen=True)
class Ramp(_OnALine):
    """Two classes on a line: x is uniform on [0, 1), and P(y = +1) is linear in it.

    It knows the risk of thresholds, segments, boxes, linear fits and memorizers.

    Parameters
    ----------
    start
        P(y = +1) at x = 0.
    end
        P(y = +1) at x = 1.

    Examples
    --------
    >>> Ramp(0.0, 1.0).bayes_risk
    0.25
    """

    start: float = 0.1
    end: float = 0.9

    def __post_init__(self) -> None:
        read_rate("start", self.start), read_rate("end", self.end)

    def posterior(self, x: Array) -> Array:
        """Compute P(y = +1) given x.

        Parameters
        ----------
        x
            Values from 0 to 1.

        Returns
        -------
        ndarray
            The probability at each.

        Examples
        --------
        >>> Ramp(0.1, 0.9).posterior([0, 0.5])
        array([0.1, 0.5])
        """
        return self.start + (self.end - self.start) * np.asarray(x)

    def draw(self, n: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """Draw independent rows, from a generator.

        Parameters
        ----------
        n
            The number of rows.
        rng
            The source of randomness.

        Returns
        -------
        tuple of ndarray
            `(x, y)`, each of shape (n,).

        Examples
        --------
        >>> import numpy as np
        >>> Ramp().draw(5, np.random.default_rng(0))[0].shape
        (5,)
        """
        x = rng.random(n)
        return x, draw_labels(self.posterior(x), n, rng)

    def _below(self, x: Array) -> Array:
        x = np.clip(x, 0, 1)
        positive = x * self.posterior(x / 2)
        return np.array([x - positive, positive])

    def _frontier(self) -> Frontier:
        rising = Ramp(*sorted((self.start, self.end)))
        return Frontier(np.linspace(0, 1, 257), rising._below)

    @property
    def bayes_risk(self) -> float:
        """The least error rate of any rule.

        Examples
        --------
        >>> Ramp(0.5, 1).bayes_risk
        0.25
        """
        even = (0.5 - self.start) / (self.end - self.start) if self.end != self.start else 0
        return self._least_error(np.array([-np.inf, even, np.inf]))


@dataclass(frozen=True)
class TwoGaussians(_OnALine):
    """Two classes on a line: within each, x is normal with variance 1.

    It knows the risk of thresholds, segments, boxes, linear fits and memorizers.

    Parameters
    ----------
    separation
        The distance between the means, which are y × `separation` / 2.
    prevalence
        P(y = +1).

    Examples
    --------
    >>> round(TwoGaussians(separation=2).bayes_risk, 4)
    0.1587
    """

    separation: float = 2.0
    prevalence: float = 0.5

    def __post_init__(self) -> None:
        read_number("separation", self.separation, least=0)
        read_probability("prevalence", self.prevalence)

    def draw(self, n: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """Draw independent rows, from a generator.

        Parameters
        ----------
        n
            The number of rows.
        rng
            The source of randomness.

        Returns
        -------
        tuple of ndarray
            `(x, y)`, each of shape (n,).

        Examples
        --------
        >>> import numpy as np
        >>> TwoGaussians().draw(5, np.random.default_rng(0))[0].shape
        (5,)
        """
        y = draw_labels(self.prevalence, n, rng)
        return rng.standard_normal(n) + y * (self.separation / 2), y

    def _below(self, x: Array) -> Array:
        classes = (
            (1 - self.prevalence, -self.separation / 2),
            (self.prevalence, self.separation / 2),
        )
        return np.array([[share * NORMAL.cdf(v - mean) for v in x] for share, mean in classes])

    def _frontier(self) -> Frontier:
        # Ten deviations out, a tail holds nothing that a double can show.
        return Frontier(np.linspace(-1, 1, 257) * (self.separation / 2 + 10), self._below)

    @property
    def bayes_risk(self) -> float:
        """The least error rate of any rule.

        Examples
        --------
        >>> round(TwoGaussians(prevalence=0.1).bayes_risk, 4)
        0.0701
        """
        even = math.log(1 / self.prevalence - 1) / self.separation if self.separation else 0
        return self._least_error(np.array([-np.inf, even, np.inf]))
