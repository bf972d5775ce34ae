"""Distributions whose true risk has a closed form, and experiments on them."""

import sys

from erm_fast._utils.public import publish
from erm_fast.simulate._base import Distribution
from erm_fast.simulate._box import NoisyBox
from erm_fast.simulate._experiment import Experiment, run
from erm_fast.simulate._models import EqualModels
from erm_fast.simulate._on_a_line import Ramp, Steps, TwoGaussians, _OnALine  # noqa: F401
from erm_fast.simulate._regression import OutlierLine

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
# Pickles from version 0.1 name this module, and through it the methods of `_OnALine`.
sys.modules[f"{__name__}._distributions"] = sys.modules[__name__]
