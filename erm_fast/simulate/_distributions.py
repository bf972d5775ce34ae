"""Seeded distributions that know the true risk of a fitted rule. Labels are -1 and +1."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np

from erm_fast._results.fit import Fit
from erm_fast._results.geometry import Geometry
from erm_fast._risk.objectives import ERROR_RATE
from erm_fast._utils.arguments import read_integer, read_number, read_probability
from erm_fast._utils.kernel_types import Confusion
from erm_fast._utils.types import Array
from erm_fast.simulate._frontier import Criterion, Frontier, least_risk

Seed = int | np.random.Generator | np.random.SeedSequence
_NORMAL = NormalDist()


class Distribution(ABC):
    """The base of the distributions: a source of samples that knows a rule's true risk.

    To `run` experiments on your own, subclass it and define `draw`, `risk` and `bayes_risk`. The
    built-in classification tasks have the labels −1 and +1.

    Examples
    --------
    >>> isinstance(TwoGaussians(), Distribution)
    True
    """

    def sample(self, n: int, seed: Seed = 0) -> tuple[Array, Array]:
        """Draw independent rows, from a seed.

        Parameters
        ----------
        n
            The number of rows.
        seed
            An integer, a `SeedSequence`, or a `Generator` to draw from.

        Returns
        -------
        tuple of ndarray
            `(x, y)`.

        Examples
        --------
        >>> x, y = Ramp().sample(5, seed=1)
        >>> x.shape, y.shape
        ((5,), (5,))
        """
        return self.draw(read_integer("n", n, least=1), np.random.default_rng(seed))

    @abstractmethod
    def draw(self, n: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """Draw independent rows, from a generator. `sample` calls this.

        Parameters
        ----------
        n
            The number of rows.
        rng
            The source of randomness.

        Returns
        -------
        tuple of ndarray
            `(x, y)`.

        Examples
        --------
        >>> import numpy as np
        >>> Ramp().draw(5, np.random.default_rng(0))[0].shape
        (5,)
        """

    @abstractmethod
    def risk(self, fit: Fit) -> float:
        """Compute the true risk of a fit's rule: its mean loss on this distribution.

        Parameters
        ----------
        fit
            A fit of a kind that the distribution knows.

        Returns
        -------
        float
            The risk. Each distribution says which loss it measures.

        Raises
        ------
        TypeError
            If it has no closed form for this fit.

        Examples
        --------
        >>> import erm_fast
        >>> Ramp(0, 1).risk(erm_fast.fit_threshold([0, 0.5], [-1, 1]))
        0.25
        """

    @property
    @abstractmethod
    def bayes_risk(self) -> float:
        """The least true risk of any rule. For the built-in classification tasks, an error rate.

        Examples
        --------
        >>> Ramp(0, 1).bayes_risk
        0.25
        """

    def _criterion(self, fit: Fit) -> Criterion | None:
        """What `risk` measures for this fit, or None if it is what `bayes_risk` measures."""
        return None

    def _least_risk(self, criterion: Criterion | None) -> float:
        return self.bayes_risk


def _rate(name: str, value: Any) -> float:
    if not 0 <= (rate := read_number(name, value)) <= 1:
        raise ValueError(f"{name} must lie from 0 to 1; got {value!r}.")
    return rate


def _labels(chance: Any, n: int, rng: np.random.Generator) -> Array:
    return np.where(rng.random(n) < chance, 1, -1)


def _unknown(distribution: Distribution, fit: object) -> TypeError:
    return TypeError(
        f"{type(distribution).__name__} has no closed form for the risk of {fit!r}. "
        "See its docstring for the fits that it knows."
    )


def _geometry_of(distribution: Distribution, fit: Fit, n_features: int) -> Geometry:
    shape = fit._geometry() if isinstance(fit, Fit) else None
    if shape is None or shape.n_features != n_features or any(shape.scales):
        raise _unknown(distribution, fit)
    return shape


def _flags(shape: Geometry, points: Array) -> Array:
    predicted = shape.predict([points])
    return predicted >= 0 if shape.is_regression else predicted == 1


class _OnALine(Distribution):
    @abstractmethod
    def _below(self, x: Array) -> Array:
        """Rows P(X < x, y = -1) and P(X < x, y = +1)."""

    @abstractmethod
    def _frontier(self) -> Frontier:
        """The rules that flag the likeliest positives first."""

    def _pieces(self, shape: Geometry) -> tuple[Array, Array]:
        """Edges between which the rule is constant, and whether it flags each piece."""
        inner = np.unique(np.array(shape.breakpoints, np.float64))
        edges = np.concatenate([[-np.inf], inner, [np.inf]])
        if shape.almost_everywhere is not None:
            return edges, np.array([shape.almost_everywhere == 1])
        reach = 1 + 2 * abs(inner).max(initial=0)
        ends = np.concatenate([[-reach], inner, [reach]])
        return edges, _flags(shape, (ends[:-1] + ends[1:]) / 2)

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
        edges, flagged = self._pieces(_geometry_of(self, fit, 1))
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
            raise _unknown(self, fit)
        return criterion.risk(masses)

    def _scored_by(self, fit: Fit) -> Criterion:
        shape = fit._geometry()
        return Criterion(fit._objective(), bool(shape and shape.positive_label == -1))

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
        object.__setattr__(self, "rates", tuple(_rate("rates", rate) for rate in self.rates))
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
        y = _labels(np.take(self.rates, np.searchsorted(self.cuts, x, side="right")), n, rng)
        return (x if self.levels is None else np.floor(x * self.levels) / self.levels), y

    def _below(self, x: Array) -> Array:
        edges = np.array([0, *self.cuts, 1])
        rates = np.array([np.subtract(1, self.rates), self.rates])
        return np.array([np.interp(x, edges, [0, *np.cumsum(np.diff(edges) * r)]) for r in rates])

    def _edges(self) -> Array:
        levels = self.levels
        return np.array([0, *self.cuts, 1]) if levels is None else np.arange(levels + 1) / levels

    def _pieces(self, shape: Geometry) -> tuple[Array, Array]:
        if self.levels is None:
            return super()._pieces(shape)
        return self._edges(), _flags(shape, self._edges()[:-1])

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
        return round(float(np.diff(self._below(self._edges())).min(axis=0).sum()), 15)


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
        _rate("start", self.start), _rate("end", self.end)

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
        return x, _labels(self.posterior(x), n, rng)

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
        return float(np.diff(self._below(np.array([-np.inf, even, np.inf]))).min(axis=0).sum())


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
        y = _labels(self.prevalence, n, rng)
        return rng.standard_normal(n) + y * (self.separation / 2), y

    def _below(self, x: Array) -> Array:
        classes = (
            (1 - self.prevalence, -self.separation / 2),
            (self.prevalence, self.separation / 2),
        )
        return np.array([[share * _NORMAL.cdf(v - mean) for v in x] for share, mean in classes])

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
        return float(np.diff(self._below(np.array([-np.inf, even, np.inf]))).min(axis=0).sum())


@dataclass(frozen=True)
class NoisyBox(Distribution):
    """Two classes in the unit cube: X is uniform, and y = +1 inside a box, apart from noise.

    Parameters
    ----------
    low
        The box's lower corner, with a value from 0 to 1 for each dimension.
    high
        Its upper corner.
    noise
        The chance that a label is flipped.

    Examples
    --------
    >>> NoisyBox(low=[0.2, 0.2], high=[0.8, 0.7]).sample(5)[0].shape
    (5, 2)
    """

    low: Sequence[float]
    high: Sequence[float]
    noise: float = 0.0

    def __post_init__(self) -> None:
        for name in ("low", "high"):
            object.__setattr__(self, name, tuple(_rate(name, v) for v in getattr(self, name)))
        if not 0 < len(self.low) == len(self.high) or np.greater(self.low, self.high).any():
            raise ValueError("low and high must be corners of one dimension, with low <= high.")
        _rate("noise", self.noise)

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
            `(x, y)`, of shapes (n, d) and (n,).

        Examples
        --------
        >>> import numpy as np
        >>> NoisyBox([0, 0], [1, 0.5]).draw(5, np.random.default_rng(0))[0].shape
        (5, 2)
        """
        x = rng.random((n, len(self.low)))
        inside = ((x >= self.low) & (x <= self.high)).all(axis=1)
        return x, _labels(np.where(inside, 1 - self.noise, self.noise), n, rng)

    def risk(self, fit: Fit) -> float:
        """Compute a rule's true error rate.

        Parameters
        ----------
        fit
            A box or a memorizer, on as many columns as the cube has.

        Returns
        -------
        float
            The error rate, noise included.

        Examples
        --------
        >>> import erm_fast
        >>> NoisyBox([0, 0], [1, 0.5]).risk(erm_fast.fit_box([[0, 0], [0.5, 0.5]], [1, 1]))
        0.25
        """

        def volume(low: Any, high: Any) -> float:
            return float(np.maximum(np.clip(high, 0, 1) - np.clip(low, 0, 1), 0).prod())

        shape, wrong = _geometry_of(self, fit, len(self.low)), volume(self.low, self.high)
        if box := shape.box:
            shared = volume(np.maximum(box.low, self.low), np.minimum(box.high, self.high))
            wrong += volume(box.low, box.high) - 2 * shared
        elif shape.almost_everywhere is None:
            raise _unknown(self, fit)
        elif shape.almost_everywhere == 1:
            wrong = 1 - wrong
        return self.noise + (1 - 2 * self.noise) * min(max(wrong, 0), 1)

    @property
    def bayes_risk(self) -> float:
        """The least error rate of any rule: the smaller of `noise` and 1 − `noise`.

        Examples
        --------
        >>> NoisyBox([0.2], [0.8], noise=0.1).bayes_risk
        0.1
        """
        return min(self.noise, 1 - self.noise)


@dataclass(frozen=True)
class EqualModels(Distribution):
    """The predictions of equally good models, which err independently.

    It shows how the best on a sample flatters itself. x has the shape (`count`, n), and y is −1 or
    +1 with equal chance.

    Parameters
    ----------
    count
        The number of models.
    error
        The true error rate of each.

    Examples
    --------
    >>> EqualModels(count=500, error=0.2).sample(1000)[0].shape
    (500, 1000)
    """

    count: int = 500
    error: float = 0.2

    def __post_init__(self) -> None:
        read_integer("count", self.count, least=1)
        _rate("error", self.error)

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
            `(x, y)`, of shapes (`count`, n) and (n,).

        Examples
        --------
        >>> import numpy as np
        >>> EqualModels(count=3).draw(5, np.random.default_rng(0))[0].shape
        (3, 5)
        """
        y = _labels(0.5, n, rng).astype(np.int8)
        return np.where(rng.random((self.count, n)) < self.error, -y, y), y

    def risk(self, fit: Fit) -> float:
        """Give the true error rate of the model that was chosen.

        Parameters
        ----------
        fit
            The choice of `erm_fast.select_best`, under the 0-1 loss.

        Returns
        -------
        float
            `error`, whichever model it was.

        Examples
        --------
        >>> import erm_fast
        >>> models = EqualModels(count=50, error=0.2)
        >>> predictions, y = models.sample(100)
        >>> best = erm_fast.select_best(y, predictions)
        >>> best.empirical_risk < 0.15, models.risk(best)
        (True, 0.2)
        """
        if not isinstance(fit, Fit) or fit._geometry() or fit._measure().objective != "error":
            raise _unknown(self, fit)
        return self.error

    @property
    def bayes_risk(self) -> float:
        """The error rate of the best model, which is that of them all.

        Examples
        --------
        >>> EqualModels(error=0.3).bayes_risk
        0.3
        """
        return self.error


@dataclass(frozen=True)
class OutlierLine(Distribution):
    """A regression with outliers: y = `slope`·x + noise, where x and noise are standard normal.

    The risk of a linear fit is its mean absolute error, whatever loss it minimised.

    Parameters
    ----------
    slope
        The slope of the true line.
    outliers
        The chance that a row is an outlier.
    shift
        What is added to an outlier's y.

    Examples
    --------
    >>> round(OutlierLine(outliers=0).bayes_risk, 4)
    0.7979
    """

    slope: float = 2.0
    outliers: float = 0.1
    shift: float = 30.0

    def __post_init__(self) -> None:
        read_number("slope", self.slope), read_number("shift", self.shift)
        _rate("outliers", self.outliers)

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
        >>> OutlierLine().draw(5, np.random.default_rng(0))[0].shape
        (5,)
        """
        x, noise = rng.standard_normal((2, n))
        return x, self.slope * x + noise + self.shift * (rng.random(n) < self.outliers)

    def _absolute_error(self, slope: float, intercept: float) -> float:
        spread = math.hypot(1, slope - self.slope)
        parts = (1 - self.outliers, -intercept), (self.outliers, self.shift - intercept)
        return sum(
            share
            * (2 * spread * _NORMAL.pdf(mean / spread) + mean * math.erf(mean / spread / 2**0.5))
            for share, mean in parts
        )

    def risk(self, fit: Fit) -> float:
        """Compute a line's true mean absolute error.

        Parameters
        ----------
        fit
            A linear fit on one column.

        Returns
        -------
        float
            The mean of `|y − prediction|`, outliers included.

        Examples
        --------
        >>> import erm_fast
        >>> line = erm_fast.fit_linear([0, 1], [0, 2], loss="squared")
        >>> round(OutlierLine(slope=2, outliers=0).risk(line), 4)
        0.7979
        """
        if (line := _geometry_of(self, fit, 1).affine) is None:
            raise _unknown(self, fit)
        return self._absolute_error(float(line.coef[0]), line.intercept)

    @property
    def bayes_risk(self) -> float:
        """The least mean absolute error of any rule: that of the median of y given x.

        Examples
        --------
        >>> round(OutlierLine().bayes_risk, 2)
        3.71
        """
        from scipy.optimize import brentq

        def above_half(level: float) -> float:
            clean, shifted = _NORMAL.cdf(level), _NORMAL.cdf(level - self.shift)
            return clean + self.outliers * (shifted - clean) - 0.5

        reach = abs(self.shift) + 1
        return self._absolute_error(self.slope, brentq(above_half, -reach, reach))
