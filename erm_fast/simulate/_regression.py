"""A numeric target."""

import math
from dataclasses import dataclass

import numpy as np

from erm_fast._results.fit import Fit
from erm_fast._results.rule_model import Affine
from erm_fast._utils.arguments import read_number
from erm_fast._utils.types import Array
from erm_fast.simulate._base import (
    NORMAL,
    Distribution,
    model_of,
    read_rate,
    unknown_risk,
)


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
        read_rate("outliers", self.outliers)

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
            * (2 * spread * NORMAL.pdf(mean / spread) + mean * math.erf(mean / spread / 2**0.5))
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
        if not isinstance(line := model_of(self, fit, 1).form, Affine):
            raise unknown_risk(self, fit)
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
            clean, shifted = NORMAL.cdf(level), NORMAL.cdf(level - self.shift)
            return clean + self.outliers * (shifted - clean) - 0.5

        reach = abs(self.shift) + 1
        return self._absolute_error(self.slope, brentq(above_half, -reach, reach))
