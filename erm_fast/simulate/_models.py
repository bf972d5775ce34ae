"""Predictions among which to select."""

from dataclasses import dataclass

import numpy as np

from erm_fast._results.fit import Fit
from erm_fast._utils.arguments import read_integer
from erm_fast._utils.types import Array
from erm_fast.simulate._base import (
    Distribution,
    draw_labels,
    read_rate,
    unknown_risk,
)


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
        read_rate("error", self.error)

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
        y = draw_labels(0.5, n, rng).astype(np.int8)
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
        if not isinstance(fit, Fit) or fit._model() or fit._measure().objective != "error":
            raise unknown_risk(self, fit)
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
