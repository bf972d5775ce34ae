"""A rule's regions as the branches of one CASE."""

from collections.abc import Hashable, Iterator, Sequence
from typing import Any

import numpy as np
from sqlglot import exp

from erm_fast._results.rule_model import COMPLEMENT, Compare, Condition, IsMissing, RuleModel
from erm_fast._results.sql.dialects import Dialect
from erm_fast._results.sql.literals import literal
from erm_fast._results.sql.predicates import SqlColumn, all_of, any_of


def case_of(model: RuleModel, names: Sequence[str], dialect: Dialect) -> exp.Expr:
    """NULL wherever `predict` would refuse. `names` are those of the model's variables."""
    columns = [SqlColumn(v, name, dialect) for v, name in zip(model.variables, names, strict=True)]
    # A constant rule has a variable only to be drawn on. If it takes missing values, it takes any.
    is_blind = model.takes_missing and not model.regions[0].conditions
    refused = [] if is_blind else [t for c in columns for t in c.refused(model.takes_missing)]
    branches = [exp.If(this=any_of(refused), true=exp.null())] if refused else []
    *others, (_, rest) = _branches(model, columns)
    branches += [exp.If(this=test, true=_value(value, dialect)) for test, value in others]
    default = _value(rest, dialect)
    case = exp.Case(ifs=branches, default=default) if branches else default
    # PostgreSQL reads every fraction as a decimal.
    is_float = any(isinstance(region.value, float | np.floating) for region in model.regions)
    return exp.cast(case, "DOUBLE", copy=False) if is_float and dialect.name == "postgres" else case


def _value(value: Any, dialect: Dialect) -> exp.Expr:
    return exp.null() if value is None else literal(value, dialect)


def _branches(model: RuleModel, columns: Sequence[SqlColumn]) -> Iterator[tuple[exp.Expr, Any]]:
    """Each region's test and value, less the conditions that earlier branches settle."""
    present = set() if model.takes_missing else set(range(len(columns)))
    taken: set[tuple[Hashable, ...]] = set()
    for region in model.regions:
        kept: list[Condition] = []
        keys: tuple[Hashable, ...] = ()
        for condition in region.conditions:
            key, opposite = _keys(condition, condition.k in present)
            if (*keys, opposite) not in taken:
                kept.append(condition)
                keys += (key,)
        yield all_of([columns[c.k].meets(c, c.k in present) for c in kept]), region.value
        if not kept:
            return
        taken.add(keys)
        if len(kept) == 1 and kept[0].or_missing:
            present.add(kept[0].k)
            taken.add(_keys(kept[0], is_present=True)[:1])


def _keys(condition: Condition, is_present: bool) -> tuple[Hashable, Hashable]:
    """What identifies a condition, and the one that holds just where it does not."""
    if isinstance(condition, IsMissing):
        return condition, IsMissing(condition.k, not condition.negated)
    missing = (None, None) if is_present else (condition.or_missing, not condition.or_missing)
    if isinstance(condition, Compare):
        subject: Hashable = condition.value, condition.excluded
        sides: tuple[Hashable, Hashable] = condition.sign, COMPLEMENT[condition.sign]
    else:
        subject = tuple(condition.values), condition.narrows
        sides = condition.negated, not condition.negated
    return (condition.k, subject, sides[0], missing[0]), (
        condition.k,
        subject,
        sides[1],
        missing[1],
    )
