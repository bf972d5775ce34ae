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
    """The base of the distributions. Subclass it to `run` experiments on your own.

    >>> isinstance(TwoGaussians(), Distribution)
    True
    """

    def sample(self, n: int, seed: Seed = 0) -> tuple[Array, Array]:
        """`n` independent rows, as (x, y)."""
        return self.draw(read_integer("n", n, least=1), np.random.default_rng(seed))

    @abstractmethod
    def draw(self, n: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """As `sample`, from a generator."""

    @abstractmethod
    def risk(self, fit: Fit) -> float:
        """The true risk of a fit's rule: its objective for a threshold, else its error rate."""

    @property
    @abstractmethod
    def bayes_risk(self) -> float:
        """The least true risk of any rule. For the built-in classification tasks, an error rate."""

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
        """The true masses (tp, fp, fn, tn) of a rule. A linear fit is read by its sign."""
        edges, flagged = self._pieces(_geometry_of(self, fit, 1))
        neg, pos = np.diff(self._below(edges))
        tp, fp, fn, tn = (float(m[side].sum()) for side in (flagged, ~flagged) for m in (pos, neg))
        return tp, fp, fn, tn

    def risk(self, fit: Fit) -> float:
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
    """x is uniform on [0, 1), and P(y = +1) is `rates[i]` between `cuts[i - 1]` and `cuts[i]`.

    One rate and no cuts is pure noise. `levels` rounds x down to that many values, which makes
    heavy ties. It knows the risk of thresholds, segments, boxes, linear fits and memorizers.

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
        return round(float(np.diff(self._below(self._edges())).min(axis=0).sum()), 15)


@dataclass(frozen=True)
class Ramp(_OnALine):
    """x is uniform on [0, 1), and P(y = +1 | x) runs straight from `start` to `end`.

    >>> Ramp(0.0, 1.0).bayes_risk
    0.25
    """

    start: float = 0.1
    end: float = 0.9

    def __post_init__(self) -> None:
        _rate("start", self.start), _rate("end", self.end)

    def posterior(self, x: Array) -> Array:
        """P(y = +1 | x)."""
        return self.start + (self.end - self.start) * np.asarray(x)

    def draw(self, n: int, rng: np.random.Generator) -> tuple[Array, Array]:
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
        even = (0.5 - self.start) / (self.end - self.start) if self.end != self.start else 0
        return float(np.diff(self._below(np.array([-np.inf, even, np.inf]))).min(axis=0).sum())


@dataclass(frozen=True)
class TwoGaussians(_OnALine):
    """x is normal with variance 1 and mean y × `separation` / 2; P(y = +1) is `prevalence`.

    >>> round(TwoGaussians(separation=2).bayes_risk, 4)
    0.1587
    """

    separation: float = 2.0
    prevalence: float = 0.5

    def __post_init__(self) -> None:
        read_number("separation", self.separation, least=0)
        read_probability("prevalence", self.prevalence)

    def draw(self, n: int, rng: np.random.Generator) -> tuple[Array, Array]:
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
        even = math.log(1 / self.prevalence - 1) / self.separation if self.separation else 0
        return float(np.diff(self._below(np.array([-np.inf, even, np.inf]))).min(axis=0).sum())


@dataclass(frozen=True)
class NoisyBox(Distribution):
    """X is uniform on the unit cube, y = +1 inside a box, and each label flips at rate `noise`.

    It knows the risk of boxes and memorizers.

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
        x = rng.random((n, len(self.low)))
        inside = ((x >= self.low) & (x <= self.high)).all(axis=1)
        return x, _labels(np.where(inside, 1 - self.noise, self.noise), n, rng)

    def risk(self, fit: Fit) -> float:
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
        return min(self.noise, 1 - self.noise)


@dataclass(frozen=True)
class EqualModels(Distribution):
    """x holds the (`count`, n) predictions of models that each err independently at rate `error`.

    It knows the risk of `select_best`'s choice. `bayes_risk` is that of the best model.

    >>> EqualModels(count=500, error=0.2).sample(1000)[0].shape
    (500, 1000)
    """

    count: int = 500
    error: float = 0.2

    def __post_init__(self) -> None:
        read_integer("count", self.count, least=1)
        _rate("error", self.error)

    def draw(self, n: int, rng: np.random.Generator) -> tuple[Array, Array]:
        y = _labels(0.5, n, rng).astype(np.int8)
        return np.where(rng.random((self.count, n)) < self.error, -y, y), y

    def risk(self, fit: Fit) -> float:
        if not isinstance(fit, Fit) or fit._geometry() or fit._measure().objective != "error":
            raise _unknown(self, fit)
        return self.error

    @property
    def bayes_risk(self) -> float:
        return self.error


@dataclass(frozen=True)
class OutlierLine(Distribution):
    """y = `slope`·x + noise, both standard normal, with `shift` added to a share `outliers` of y.

    The risk of a linear fit is its mean absolute error, whatever loss it minimised.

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
        if (line := _geometry_of(self, fit, 1).affine) is None:
            raise _unknown(self, fit)
        return self._absolute_error(float(line.coef[0]), line.intercept)

    @property
    def bayes_risk(self) -> float:
        from scipy.optimize import brentq

        def above_half(level: float) -> float:
            clean, shifted = _NORMAL.cdf(level), _NORMAL.cdf(level - self.shift)
            return clean + self.outliers * (shifted - clean) - 0.5

        reach = abs(self.shift) + 1
        return self._absolute_error(self.slope, brentq(above_half, -reach, reach))
