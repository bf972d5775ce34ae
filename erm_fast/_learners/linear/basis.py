"""Coordinates for the affine functions of a sample, in which a solver loses no digits.

Offsets, units and repeated columns are removed. So are entries that dwarf the rest of their
column, such as missing-value codes, without rounding that rest away.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from erm_fast._utils.types import Array

#: An entry is extreme beyond this many times its column's typical size.
_EXTREME = 1e3
#: Columns repeat one another if they cancel to this fraction of their size.
_CANCELLED = 1e-13


class Basis(NamedTuple):
    """`design` is well conditioned, and equals [1, (X − centres)/units] @ `mixing`."""

    design: Array
    mixing: Array
    centres: Array
    units: Array

    def in_given_units(self, beta: Array) -> tuple[Array, float]:
        """The coefficients and intercept of the function `design @ beta`."""
        mixed = self.mixing @ beta
        coef = mixed[1:] / self.units
        return coef, float(mixed[0] - self.centres @ coef)


def centre_of(values: Array) -> float:
    """The point of the range nearest 0. Unlike a mean, subtracting it swamps no small value."""
    return float(np.clip(0.0, values.min(), values.max()))


def typical_size(values: Array) -> float:
    """The median of the distinct sizes but 0, so a code counts once however often it occurs."""
    sizes = np.unique(abs(values[values != 0]))
    return float(sizes[(len(sizes) - 1) // 2]) if len(sizes) else 0.0


def _power_of_two(size: float) -> float:
    return math.ldexp(1.0, math.frexp(size)[1] - 1)


def find_basis(columns: Sequence[Array], *, level_rows: bool = False) -> Basis:
    """`level_rows` first scales each row to one size, which keeps only the functions' signs."""
    matrix = np.ones((len(columns[0]), len(columns) + 1), order="F")
    centres = np.array([centre_of(column) for column in columns])
    units, rounding = np.ones(len(columns)), np.zeros(len(columns) + 1)
    for j, column in enumerate(columns):
        centred = column - centres[j]
        largest = abs(centred).max()
        units[j] = _power_of_two(max(typical_size(centred), largest * 1e-280))
        matrix[:, j + 1] = centred / units[j]
        rounding[j + 1] = _rounding(column, centres[j], largest, units[j]) / units[j]
    sizes = abs(matrix).max(axis=1)
    kept = _independent(matrix, np.ones(len(matrix)), rounding)
    if len(kept) < len(rounding) and sizes.max() > _EXTREME:
        # Extreme rows may hide the difference that all the others show.
        kept = max(kept, _independent(matrix, sizes, rounding), key=len)
    design, mixing = matrix[:, kept], np.eye(len(rounding))[:, kept]
    del matrix
    if level_rows:
        design /= sizes[:, None]
    _orthogonalise(design, mixing, _isolate_extremes(design, mixing))
    return Basis(design, mixing, centres, units)


def _rounding(column: Array, centre: float, largest: float, unit: float) -> float:
    """How much of a column's variation may be only the rounding of its offset."""
    spacing = math.ulp(centre)
    if (column == np.rint(column)).all():
        if spacing <= 1:
            return 0.0
    elif largest <= 8 * spacing:
        return 16 * spacing
    return min(16 * spacing, 1e-3 * unit)


def _independent(matrix: Array, row_sizes: Array, rounding: Array) -> Array:
    """The indices of columns that span the others to within rounding, the most precise first."""
    from scipy.linalg import qr

    scaled = matrix / row_sizes[:, None]
    peaks = abs(scaled).max(axis=0)
    peaks[peaks == 0] = 1
    scaled /= peaks
    triangle = qr(scaled, mode="raw", overwrite_a=True, check_finite=False)[1]
    noise = _CANCELLED * np.linalg.norm(triangle, axis=0)
    noise += rounding / peaks * np.linalg.norm(1 / row_sizes)
    noise[0] /= 2  # so the constant is chosen first
    triangle, order = qr(triangle / np.where(noise > 0, noise, 1), mode="r", pivoting=True)
    return np.sort(order[: np.count_nonzero(abs(triangle.diagonal()) > 1)])


def _isolate_extremes(design: Array, mixing: Array) -> Array:
    """Eliminate, in place, until few columns hold extreme entries. Returns the other columns.

    A code that several columns share cancels exactly here, where a rotation would leave its
    rounding error behind.
    """
    ordinary = np.arange(design.shape[1])
    peaks = abs(design).max(axis=0)
    while len(ordinary) and peaks[ordinary].max() > _EXTREME:
        column = ordinary[peaks[ordinary].argmax()]
        ordinary = ordinary[ordinary != column]
        rows = np.flatnonzero(abs(design[:, column]) >= peaks[column] / 2)
        # The row with least else in it mixes the fewest columns.
        row = rows[abs(design[np.ix_(rows, ordinary)]).sum(axis=1).argmin()]
        mixing[:, column] /= design[row, column]
        design[:, column] /= design[row, column]
        for other, factor in zip(ordinary, design[row, ordinary], strict=True):
            if factor:
                mixing[:, other] -= factor * mixing[:, column]
                design[:, other] -= factor * design[:, column]
                peaks[other] = abs(design[:, other]).max()
    return ordinary


def _orthogonalise(design: Array, mixing: Array, chosen: Array) -> None:
    """Make the chosen columns orthogonal, in place, each with a mean square of 1."""
    block = design[:, chosen]
    peaks = abs(block).max(axis=0)
    block /= peaks
    rotation = np.linalg.inv(np.linalg.qr(block, mode="r")) * math.sqrt(len(block))
    design[:, chosen] = block @ rotation
    mixing[:, chosen] = mixing[:, chosen] / peaks @ rotation
