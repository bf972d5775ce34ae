"""Distributions whose true risk has a closed form, and experiments on them."""

from erm_fast._utils.public import publish
from erm_fast.simulate._distributions import (
    Distribution,
    EqualModels,
    NoisyBox,
    OutlierLine,
    Ramp,
    Steps,
    TwoGaussians,
)
from erm_fast.simulate._experiment import Experiment, run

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
publish(__name__)
