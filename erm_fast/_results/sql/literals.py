"""Names and values as SQL that a database reads back exactly."""

import math
from fractions import Fraction
from typing import Any

import numpy as np
from sqlglot import exp

from erm_fast._results.sql.dialects import Dialect
from erm_fast._values.exact import place, show

_UNITS = {"s": "seconds", "us": "microseconds", "ns": "nanoseconds"}
_AS_NUMBERS = "Fit on numbers instead, such as seconds since 1970."
_FIRST_DAY, _LAST_DAY = np.datetime64("0001-01-01"), np.datetime64("9999-12-31")


def column(name: str, dialect: Dialect) -> exp.Expr:
    _check_text(name, dialect)
    if dialect.name == "sqlite":
        # SQLite takes a name in double quotes for a string if no column has it.
        return exp.Var(this=f"`{name.replace('`', '``')}`")
    return exp.column(name, quoted=True)


def literal(value: Any, dialect: Dialect, *, zoned: bool = False) -> exp.Expr:
    """A float stays a float. A `zoned` time is given in UTC."""
    if isinstance(value, str):
        _check_text(value, dialect)
        if dialect.name == "tsql" and not value.isascii():
            return exp.National(this=str(value))
        return exp.Literal.string(str(value))
    if isinstance(value, bytes):
        raise dialect.refuse(f"the bytes {show(value)}", "Decode them before you fit.")
    if isinstance(value, np.datetime64):
        return _time(value, dialect, zoned)
    if isinstance(value, np.timedelta64):
        return _duration(value, dialect)
    if isinstance(value, bool | np.bool_):
        return exp.Boolean(this=bool(value)) if dialect.has_booleans else _number(str(int(value)))
    if isinstance(value, float | np.floating):
        return _double(float(value), dialect)
    if int(value) >= 2**63 and not dialect.has_uint64:
        raise dialect.refuse(f"the integer {value}", "Its integers end at 2**63 - 1.")
    return _number(str(value))


def cut_literal(value: Any, dialect: Dialect) -> exp.Expr:
    """A finite number, in the form that compares exactly with integers and floats alike.

    Beside a float, a database rounds an integer: a large one in a column, or one in the query.
    """
    number = value.item()
    if isinstance(number, int) and (abs(number) >= 2**53 or not dialect.needs_exponent):
        return literal(number, dialect)
    is_whole = number == int(number) and -(2**63) <= number <= 2**64
    if is_whole and (abs(number) >= 2**53 or float(np.float32(number)) == number):
        return _number(str(int(number)))
    return _double(float(number), dialect)


def _check_text(text: str, dialect: Dialect) -> None:
    is_unicode = text.encode(errors="replace").decode() == text
    if "\0" in text or not is_unicode or (not text and dialect.name == "oracle"):
        raise dialect.refuse(f"the text {str(text)!r}", "Replace it before you fit.")


def _number(text: str) -> exp.Expr:
    """As it is spelt, which `Literal.number` does not promise."""
    size = exp.Literal(this=text.removeprefix("-"), is_string=False)
    return exp.Neg(this=size) if text[0] == "-" else size


def _double(value: float, dialect: Dialect) -> exp.Expr:
    if math.isinf(value):
        raise dialect.refuse(f"the label {value}", "Replace it before you fit.")
    text = repr(value)
    if dialect.name == "sqlite" and value:
        # Its parser is off by a last bit for tiny numbers, and for digits near halfway between two.
        if abs(value) < 2.0**-900:
            factors = _double(value * 2.0**600, dialect), _double(2.0**-600, dialect)
            return exp.Paren(this=exp.Mul(this=factors[0], expression=factors[1]))
        gap = abs(value) - math.nextafter(abs(value), 0)
        if abs(Fraction(text) - Fraction(value)) > 0.45 * gap:
            text = f"{value:.18g}" if abs(value) < 2**52 else f"{value:.17e}"
    return _number(text + "e0" * (dialect.needs_exponent and "e" not in text))


def _time(value: np.datetime64, dialect: Dialect, zoned: bool) -> exp.Expr:
    if dialect.time_unit is None or (zoned and not dialect.has_zones):
        raise dialect.refuse("times with a zone" if zoned else "dates and times", _AS_NUMBERS)
    days = place(np.array([value]), np.dtype("M8[D]"))
    earliest = _FIRST_DAY if days.exact[0] else _FIRST_DAY + np.timedelta64(1, "D")
    if not earliest <= days.ceiling[0] <= _LAST_DAY:
        raise dialect.refuse(f"the time {value}", "Its years run from 1 to 9999.")
    if days.exact[0] and not zoned:
        return _typed(str(days.ceiling[0]), "DATE", dialect)
    for unit in _UNITS:
        placed = place(np.array([value]), np.dtype(f"M8[{unit}]"))
        if placed.exact[0]:
            text = str(placed.ceiling[0]).replace("T", " ") + "+00:00" * zoned
            if unit == "ns":
                kind = exp.DataType.build(f"TIMESTAMP{'TZ' * zoned}_NS", "duckdb", udt=True)
                return exp.Cast(this=exp.Literal.string(text), to=kind)
            return _typed(text, "TIMESTAMP" + " WITH TIME ZONE" * zoned, dialect)
        if unit == dialect.time_unit:
            break
    raise dialect.refuse(f"the time {value}", f"Round the times to {_UNITS[unit]} before you fit.")


def _typed(text: str, kind: str, dialect: Dialect) -> exp.Expr:
    if dialect.name is None:
        # SQLite, which has no times, refuses this form. It would turn a CAST into the year.
        return exp.Var(this=f"{kind} '{text}'")
    return exp.cast(exp.Literal.string(text), kind)


def _duration(value: np.timedelta64, dialect: Dialect) -> exp.Expr:
    if not dialect.has_durations or np.datetime_data(value.dtype)[0] in ("Y", "M", "generic"):
        raise dialect.refuse(f"the duration {value}", "Fit on numbers instead, such as seconds.")
    placed = place(np.array([value]), np.dtype("m8[us]"))
    if not placed.exact[0]:
        raise dialect.refuse(f"the duration {value}", "It holds 64 bits of whole microseconds.")
    seconds, rest = divmod(int(placed.ceiling.view(np.int64)[0]), 10**6)
    days, seconds = divmod(seconds, 86400)
    parts = zip((days, seconds, rest), ("days", "seconds", "microseconds"), strict=True)
    text = " ".join(f"{count} {unit}" for count, unit in parts if count) or "0 seconds"
    return exp.cast(exp.Literal.string(text), "INTERVAL")
