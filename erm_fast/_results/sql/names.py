"""Finds the name that each of a rule's columns has in the database."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence, Set
from typing import Any, TypeAlias

from erm_fast._inputs.column import Name

SqlColumns: TypeAlias = str | Iterable[str] | Mapping[Any, str] | None
#: Elsewhere even a quoted name may stand for a column that differs from it in case.
_CASE_SENSITIVE = "clickhouse", "oracle", "postgres", "snowflake"


def column_names(
    fitted: Sequence[Name | None],
    positions: Sequence[int],
    columns: SqlColumns,
    dialect: str | None,
) -> list[str]:
    """Of the columns at these positions. `fitted` has None where the fit knows no name."""
    given = _by_position(fitted, columns)
    if wrong := [name for name in given.values() if not isinstance(name, str)]:
        raise TypeError(f"columns must hold strings; got {wrong[0]!r}.")
    names = [given.get(j, None if name is None else str(name)) for j, name in enumerate(fitted)]
    fold = str if dialect in _CASE_SENSITIVE else str.casefold
    counts, found = Counter(fold(name) for name in names if name), []
    for j in positions:
        if (name := names[j]) is None:
            what = "its column" if len(names) == 1 else f"its column {j}"
            example = "'score'" if names.count(None) == 1 else f"{{{j}: 'score'}} or a list"
            raise ValueError(f"The fit has no name for {what}. Give one, as in columns={example}.")
        if not name or counts[fold(name)] > 1:
            raise ValueError(
                f"The name {name!r} does not say which column the rule reads. Give each column "
                "its own with columns=."
            )
        found.append(str(name))
    return found


def _by_position(fitted: Sequence[Name | None], columns: SqlColumns) -> dict[int, str]:
    if columns is None:
        return {}
    if isinstance(columns, Mapping):
        keys = [j if name is None else name for j, name in enumerate(fitted)]
        if unknown := [key for key in columns if key not in keys]:
            raise ValueError(f"columns names {unknown[0]!r}, which is not a column of the fit.")
        return {j: columns[key] for j, key in enumerate(keys) if key in columns}
    if isinstance(columns, Set | bytes) or not isinstance(columns, Iterable):
        raise TypeError(f"columns must be a name, a list of names or a dict; got {columns!r}.")
    listed = [columns] if isinstance(columns, str) else list(columns)
    unnamed = [j for j, name in enumerate(fitted) if name is None]
    for places in (range(len(fitted)), unnamed):
        if len(listed) == len(places) > 0:
            return dict(zip(places, listed, strict=True))
    raise ValueError(
        f"columns has {len(listed)} name{'s' * (len(listed) != 1)}, but the fit takes "
        f"{len(fitted)} column{'s' * (len(fitted) != 1)}. Name all in order, or some in a dict."
    )
