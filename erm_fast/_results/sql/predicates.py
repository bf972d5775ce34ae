"""The conditions on one column, as SQL."""

import sys
import unicodedata
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from sqlglot import exp, parse_one

from erm_fast._results.rule_model import Compare, Condition, In, IsMissing, Variable
from erm_fast._results.sql import literals
from erm_fast._results.sql.dialects import Dialect
from erm_fast._utils.types import Array
from erm_fast._values.exact import at_narrower_width, place_cuts
from erm_fast._values.scales import from_ranks, levels_of

_OPERATORS: dict[str, Callable[..., exp.Expr]] = {
    "<": exp.LT,
    "<=": exp.LTE,
    ">=": exp.GTE,
    ">": exp.GT,
    "=": exp.EQ,
    "<>": exp.NEQ,
}
_FLOAT32, _FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)
#: For a column of any ordered type.
_READS_AS_NAN = "LOWER(CAST(x AS VARCHAR)) IN ('nan', '-nan')"


def all_of(parts: Sequence[exp.Expr]) -> exp.Expr:
    return _join(exp.And, parts) if parts else exp.true()


def any_of(parts: Sequence[exp.Expr]) -> exp.Expr:
    return _join(exp.Or, parts) if parts else exp.false()


def _join(kind: type[exp.And | exp.Or], parts: Sequence[exp.Expr]) -> exp.Expr:
    """A long chain is grouped in halves, since databases limit the depth of an expression."""
    if len(parts) > 100:
        half = len(parts) // 2
        parts = [exp.Paren(this=_join(kind, side)) for side in (parts[:half], parts[half:])]
    if len(parts) == 1:
        return parts[0]
    joined, *others = (
        exp.Paren(this=p) if isinstance(p, exp.Connector) and type(p) is not kind else p
        for p in parts
    )
    for other in others:
        joined = kind(this=joined, expression=other)
    return joined


def _not(test: exp.Expr) -> exp.Expr:
    if isinstance(test, exp.Not):
        return test.this
    return exp.Not(this=exp.Paren(this=test) if isinstance(test, exp.Connector) else test)


class SqlColumn:
    """A variable under its name in the database."""

    def __init__(self, variable: Variable, name: str, dialect: Dialect) -> None:
        self._variable, self._dialect = variable, dialect
        self._column = literals.column(name, dialect)
        self._levels = levels_of(variable.scale)
        self._dtype = variable.dtype if self._levels is None else self._levels.dtype
        self._is_zoned = bool(variable.scale and variable.scale.zone)
        if dialect.folds_text and self._levels is not None:
            _require_distinct(self._levels, dialect)

    def missing(self) -> exp.Expr:
        null = exp.Is(this=self._column.copy(), expression=exp.null())
        return null if self._is_nan is None else any_of([null, self._is_nan.copy()])

    def refused(self, takes_missing: bool) -> list[exp.Expr]:
        """Tests for the values that `predict` refuses."""
        found = [] if takes_missing else [self.missing()]
        if self._levels is not None and self._variable.scale and self._variable.scale.ordered:
            stranger = self._among(self._levels, negated=True)
            found.append(self._unless_nan(stranger) if takes_missing else stranger)
        return found

    def meets(self, condition: Condition, is_present: bool) -> exp.Expr:
        """True where it holds, and elsewhere false or NULL. `is_present` spares the missing."""
        if isinstance(condition, IsMissing):
            return _not(self.missing()) if condition.negated else self.missing()
        test = self._in(condition) if isinstance(condition, In) else self._compare(condition)
        if is_present:
            return test
        if condition.or_missing:
            return any_of([test, self.missing()])
        # NaN is below no number and equal to none, but a database may put it above them all.
        is_safe = not condition.negated if isinstance(condition, In) else condition.sign[0] == "<"
        return test if is_safe else self._unless_nan(test)

    @cached_property
    def _is_nan(self) -> exp.Expr | None:
        if self._dialect.is_nan is None:
            return None
        if self._dtype is None:
            return None if self._variable.scale else self._fill(_READS_AS_NAN)
        # A rule of whole numbers may meet floats.
        return self._fill(self._dialect.is_nan) if self._dtype.kind in "iuf" else None

    def _unless_nan(self, test: exp.Expr) -> exp.Expr:
        return test if self._is_nan is None else all_of([test, _not(self._is_nan.copy())])

    def _fill(self, template: str) -> exp.Expr:
        return parse_one(template, dialect=self._dialect.name).transform(
            lambda node: self._column.copy() if isinstance(node, exp.Column) else node
        )

    def _compare(self, condition: Compare) -> exp.Expr:
        if self._levels is not None:
            return self._among(self._levels[condition.holds(np.arange(len(self._levels)))])
        if condition.value.dtype == bool:
            both = np.array([False, True])
            return self._among(both[condition.holds(both)])
        if condition.value.dtype.kind != "f":
            return self._test(condition.sign, condition.value)
        wide = self._at_width(condition, _FLOAT64)
        with np.errstate(over="ignore"):
            nearest = np.array([condition.value]).astype(_FLOAT32)
        # Only the 32-bit float nearest the cut can fare otherwise than it does as a double.
        is_alike = condition.holds(nearest) == condition.holds(nearest.astype(_FLOAT64))
        return wide if is_alike else self._by_width(self._at_width(condition, _FLOAT32), wide)

    def _at_width(self, condition: Compare, dtype: np.dtype[Any]) -> exp.Expr:
        _, sign, value, *_ = condition.for_dtype(dtype)
        cut = place_cuts(np.array([value]), dtype, sign in ("<=", ">")).ceiling[0]
        return self._test(sign, cut)

    def _by_width(self, narrow: exp.Expr, wide: exp.Expr) -> exp.Expr:
        if self._dialect.is_float32 is None:
            return wide
        if not self._dialect.has_booleans:
            sides = [self._is_float32.copy(), narrow], [_not(self._is_float32.copy()), wide]
            return any_of(list(map(all_of, sides)))
        return exp.Case(ifs=[exp.If(this=self._is_float32.copy(), true=narrow)], default=wide)

    @cached_property
    def _is_float32(self) -> exp.Expr:
        assert self._dialect.is_float32 is not None
        return self._fill(self._dialect.is_float32)

    def _in(self, condition: In) -> exp.Expr:
        values = from_ranks(condition.values, self._variable.scale)
        if not (condition.narrows and values.dtype.kind == "f"):
            return self._among(values, negated=condition.negated)
        found = any_of([self._rounds_to(value) for value in values])
        return _not(found) if condition.negated else found

    def _rounds_to(self, value: Any) -> exp.Expr:
        if value.dtype != _FLOAT64:
            sides = Compare(0, ">=", value), Compare(0, "<=", value)
            return all_of([self._compare(side) for side in sides])
        narrow = at_narrower_width(np.array([value]), np.zeros(0, _FLOAT32))[0][0]
        wide = self._test("=", value)
        return wide if narrow == value else self._by_width(self._test("=", narrow), wide)

    def _among(self, values: Array, *, negated: bool = False) -> exp.Expr:
        if not len(values):
            # Not FALSE, which some dialects lack.
            return exp.EQ(this=exp.Literal.number(int(negated)), expression=exp.Literal.number(1))
        # IN would round a list of floats to the column's own type.
        if len(values) == 1 or values.dtype.kind == "f":
            tests = [self._test("<>" if negated else "=", value) for value in values]
            return all_of(tests) if negated else any_of(tests)
        listed = [literals.literal(value, self._dialect, zoned=self._is_zoned) for value in values]
        found = exp.In(this=self._column.copy(), expressions=listed)
        return _not(found) if negated else found

    def _test(self, sign: str, value: Any) -> exp.Expr:
        if isinstance(value, np.floating) and np.isinf(value):
            return self._test_infinity(sign, bool(value > 0))
        if isinstance(value, np.number) and not isinstance(value, np.timedelta64):
            other = literals.cut_literal(value, self._dialect)
        else:
            other = literals.literal(value, self._dialect, zoned=self._is_zoned)
        return _OPERATORS[sign](this=self._column.copy(), expression=other)

    def _test_infinity(self, sign: str, is_positive: bool) -> exp.Expr:
        """SQL has no literal for it, but it is what lies beyond the greatest double."""
        beyond, within = (">", "<=") if is_positive else ("<", ">=")
        limit = np.float64(sys.float_info.max if is_positive else -sys.float_info.max)
        if sign in ("=", f"{beyond}="):
            return self._test(beyond, limit)
        if sign in ("<>", within[0]):
            return self._test(within, limit)
        both = [self._test(within, limit), self._test(beyond, limit)]
        return all_of(both) if sign == beyond else any_of(both)


def _require_distinct(levels: Array, dialect: Dialect) -> None:
    seen: dict[str, str] = {}
    for text in levels.tolist():
        if isinstance(text, str):
            letters = unicodedata.normalize("NFKD", text.rstrip(" ").casefold())
            folded = "".join(letter for letter in letters if not unicodedata.combining(letter))
            if (other := seen.setdefault(folded, text)) != text:
                raise dialect.refuse(
                    f"the difference between {other!r} and {text!r}", "Rename one before you fit."
                )
