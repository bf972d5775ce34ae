"""Distributions whose true risk has a closed form, and experiments on them."""

from ._distributions import (
    Distribution,
    EqualModels,
    NoisyBox,
    OutlierLine,
    Ramp,
    Steps,
    TwoGaussians,
)
from ._experiment import Experiment, run

__all__ = [
    "Distribution",
    "EqualModels",
    "Experiment",
    "NoisyBox",
    "OutlierLine",
    "Ramp",
    "Steps",
    "TwoGaussians",
    "run",
]
