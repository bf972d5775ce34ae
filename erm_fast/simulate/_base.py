"""What every distribution shares: seeded samples, and the true risk of a fitted rule."""

from abc import ABC, abstractmethod
from statistics import NormalDist
from typing import Any

import numpy as np

from erm_fast._results.fit import Fit
from erm_fast._results.rule_model import RuleModel
from erm_fast._utils.arguments import read_integer, read_number
from erm_fast._utils.types import Array
from erm_fast.simulate._frontier import Criterion

Seed = int | np.random.Generator | np.random.SeedSequence
NORMAL = NormalDist()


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


def read_rate(name: str, value: Any) -> float:
    if not 0 <= (rate := read_number(name, value)) <= 1:
        raise ValueError(f"{name} must lie from 0 to 1; got {value!r}.")
    return rate


def draw_labels(chance: Any, n: int, rng: np.random.Generator) -> Array:
    return np.where(rng.random(n) < chance, 1, -1)


def unknown_risk(distribution: Distribution, fit: object) -> TypeError:
    return TypeError(
        f"{type(distribution).__name__} has no closed form for the risk of {fit!r}. "
        "See its docstring for the fits that it knows."
    )


def model_of(distribution: Distribution, fit: Fit, width: int) -> RuleModel:
    """Of a rule on that many columns of plain numbers."""
    model = fit._model() if isinstance(fit, Fit) else None
    if model is None or model.width != width or any(v.scale for v in model.variables):
        raise unknown_risk(distribution, fit)
    return model
