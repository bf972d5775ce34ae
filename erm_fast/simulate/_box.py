"""Two classes in the unit cube, labelled -1 and +1."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from erm_fast._results.fit import Fit
from erm_fast._results.rule_model import Compare, Memorized, Region, RuleModel
from erm_fast._utils.types import Array
from erm_fast.simulate._base import (
    Distribution,
    draw_labels,
    model_of,
    read_rate,
    unknown_risk,
)


def _volume(low: Any, high: Any) -> float:
    return float(np.maximum(np.clip(high, 0, 1) - np.clip(low, 0, 1), 0).prod())


def _corners(model: RuleModel, region: Region) -> tuple[Array, Array]:
    """Of the part of the cube that the region holds, apart from a set of no volume."""
    low, high = np.zeros(model.width), np.ones(model.width)
    for condition in region.conditions:
        j = model.variables[condition.k].position
        if not isinstance(condition, Compare):
            high[j] *= condition.negated
        elif condition.sign[0] == ">":
            low[j] = max(low[j], condition.value)
        else:
            high[j] = min(high[j], condition.value)
    return low, high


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
            object.__setattr__(self, name, tuple(read_rate(name, v) for v in getattr(self, name)))
        if not 0 < len(self.low) == len(self.high) or np.greater(self.low, self.high).any():
            raise ValueError("low and high must be corners of one dimension, with low <= high.")
        read_rate("noise", self.noise)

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
        return x, draw_labels(np.where(inside, 1 - self.noise, self.noise), n, rng)

    def risk(self, fit: Fit) -> float:
        """Compute a rule's true error rate.

        Parameters
        ----------
        fit
            A box, stump, tree or memorizer, on as many columns as the cube has.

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
        model, wrong = model_of(self, fit, len(self.low)), _volume(self.low, self.high)
        if isinstance(model.form, Memorized):
            regions = [Region((), model.form.default)]
        elif not (regions := list(model.regions)) or model.is_regression:
            raise unknown_risk(self, fit)
        label = model.positive_label if isinstance(model.positive_label, str | bytes) else 1
        # The last region is whatever the others leave, so the rule is that label with exceptions.
        *others, rest = regions
        for region in others:
            if (region.value == label) != (rest.value == label):
                low, high = _corners(model, region)
                shared = _volume(np.maximum(low, self.low), np.minimum(high, self.high))
                wrong += _volume(low, high) - 2 * shared
        wrong = 1 - wrong if rest.value == label else wrong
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
