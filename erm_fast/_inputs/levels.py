"""Strings and categories, held as codes into distinct levels. Checks read only the levels."""

import re
import reprlib
import unicodedata
from collections.abc import Iterable, Iterator
from numbers import Number
from typing import Any

import numpy as np

from erm_fast import _kernels
from erm_fast._inputs.column import Column
from erm_fast._utils.kernel_types import StringCodes
from erm_fast._utils.types import STRINGS, Array, make
from erm_fast._values.exact import family_of, require_comparable
from erm_fast._values.scales import Scale, levels_of

#: NumPy's own strings are all as long as the longest.
_LONGEST_FIXED = 64
#: A byte-order mark and a zero-width space, which `str.strip` does not count as spaces.
_INVISIBLE = "\ufeff\u200b"
_DIGITS = r"(\d{1,3}([.,' ]\d{3})+|\d+)([.,]\d*)?|[.,]\d+"
#: As people write one: with separators, a currency, a percent sign or a limit of detection.
_NUMBER = re.compile(rf"[<>≤≥=~ ]*[-+−($€£¥ ]*({_DIGITS})(e[-+]?\d+)?[ %$€£¥+)]*")
_DATE = re.compile(r"(\d{4}-\d\d-\d\d|\d\d?[./]\d\d?[./]\d{4})([ t]\d\d?:.*)?")


def string_column(coded: StringCodes) -> Column:
    codes, levels, has_missing = coded
    masked = codes < 0 if has_missing else None
    if not len(levels):
        return Column(np.zeros(len(codes)), masked)
    return Column(codes, masked, make(Scale, (levels, None, False, False)))


def holds_strings(column: Column) -> bool:
    levels = levels_of(column.scale)
    return levels is not None and levels.dtype.kind in STRINGS


def as_numpy_strings(column: Column) -> Column:
    """With its levels in NumPy's own string dtype, if that loses nothing and wastes little."""
    if column.scale is None or (levels := column.scale.levels) is None or levels.dtype != object:
        return column
    texts = levels.tolist()
    if max(map(len, texts)) > _LONGEST_FIXED or (fixed := np.array(texts)).tolist() != texts:
        return column
    return column.holding(column.values, Scale(fixed, *column.scale[1:]))


def categorical(
    codes: Array, masked: Array | None, declared: Column, name: str, *, ordered: bool
) -> Column:
    """The column whose codes point into a list of categories, which may repeat or lack values."""
    if (missing := declared.missing()) is not None:
        masked = missing[codes] if masked is None else missing[codes] | masked
    listed = declared.by_value()
    levels = listed.values
    if missing is not None or len(_distinct(declared)) < declared.n_rows:
        present = np.arange(declared.n_rows) if missing is None else np.flatnonzero(~missing)
        _, firsts, places = np.unique(declared.values[present], True, True)
        mapping = np.zeros(declared.n_rows, code_dtype(len(firsts)))
        mapping[present] = firsts.argsort().argsort()[places]
        codes, levels = _kernels.recode(codes, mapping), levels[present[np.sort(firsts)]]
    if not len(levels):
        return Column(np.zeros(len(codes)), np.ones(len(codes), bool))
    return Column(codes, masked, Scale(levels, listed.scale and listed.scale.zone, ordered))


def _distinct(column: Column) -> Array:
    return np.unique(column.values) if (levels := levels_of(column.scale)) is None else levels


def code_dtype(count: int) -> np.dtype[Any]:
    return np.min_scalar_type(-max(count, 1))


def share_levels(columns: list[Column], name: str, *, keep_order: bool = False) -> Scale | None:
    """Recode the columns, within their list, to one scale. One with no value at all may join.

    It starts with the first column's levels; or, to `keep_order`, the fullest must hold the others.
    """
    scales: list[Any] = [c.scale for c in columns if levels_of(c.scale) is not None]
    if not scales:
        return None
    first = max(scales, key=lambda scale: len(scale.levels)) if keep_order else scales[0]
    places = {level: i for i, level in enumerate(first.levels.tolist())}
    found, mappings = [first.levels], list[Any]()
    for column in columns:
        if (levels := levels_of(column.scale)) is None:
            mappings.append(None)
            continue
        require_comparable(first.levels, f"One part of {name}", levels, "another")
        known = len(places)
        mapping = np.array([places.setdefault(level, len(places)) for level in levels.tolist()])
        if keep_order and (len(places) > known or (np.diff(mapping) < 0).any()):
            raise ValueError(
                f"The chunks of {name} declare different orders of its levels. "
                "Give them all one dictionary."
            )
        found += [levels[mapping >= known]] * (len(places) > known)
        mappings.append(mapping)
    scale, dtype = first._replace(levels=np.concatenate(found)), code_dtype(len(places))
    for j, mapping in enumerate(mappings):
        codes = columns[j].values
        if mapping is None:
            columns[j] = Column(np.zeros(codes.shape, dtype), np.ones(codes.shape, bool), scale)
            continue
        if mapping.tolist() != list(range(len(mapping))):
            codes = _kernels.recode(codes.ravel(), mapping.astype(dtype)).reshape(codes.shape)
        columns[j] = columns[j].holding(codes, scale)
    return scale


def _fold(text: Any) -> Any:
    if text.isascii() or type(text) is bytes:
        return text.strip().lower()
    return unicodedata.normalize("NFKC", text).strip().strip(_INVISIBLE).strip().casefold()


def _respelt(text: Any, name: str, other: Any, other_name: str | None = None) -> ValueError:
    # Two Unicode forms of one string look alike until they are escaped.
    show = repr if text.strip().lower() == other.strip().lower() else ascii
    second = f"{other_name} holds {show(other)}" if other_name else show(other)
    return ValueError(
        f"{name} holds {show(text)} and {second}, which differ only in case, outer spaces or "
        "Unicode form. Spell them alike or, if they really differ, declare both as categories."
    )


def require_one_spelling(levels: Array, name: str) -> None:
    """Refuse distinct strings of which two are the same but for their spelling."""
    if levels.dtype.kind in STRINGS:
        seen: dict[Any, Any] = {}
        for text in levels.tolist():
            if (other := seen.setdefault(_fold(text), text)) != text:
                raise _respelt(other, name, text)


def check_spelling(column: Column, name: str) -> Column:
    """Declared categories are taken as they are."""
    if (scale := column.scale) is not None and not scale.declared:
        require_one_spelling(scale.levels, name)  # type: ignore[arg-type]
    return column


def require_same_spelling(
    new: Column | Array, name: str, known: Column | Array, known_name: str
) -> None:
    """Refuse a string that is not `known`, but would be if it were spelt otherwise."""
    texts, others = _strings_of(new), _strings_of(known)
    if not others or (exact := set(others)).issuperset(texts):
        return
    folded = {_fold(text): code for code, text in enumerate(others)}
    is_declared = isinstance(new, Column) and new.scale is not None and new.scale.declared
    declared = set(texts) if is_declared else set()
    for code, text in enumerate(texts):
        twin = None if text in exact else folded.get(_fold(text))
        if twin is None or others[twin] in declared:
            continue
        if _occurs(new, code) and _occurs(known, twin):
            raise _respelt(text, name, others[twin], known_name)


def _strings_of(data: Column | Array) -> list[Any]:
    levels = levels_of(data.scale) if isinstance(data, Column) else data
    return levels.tolist() if levels is not None and levels.dtype.kind in STRINGS else []


def _occurs(data: Column | Array, code: int) -> bool:
    """A declared level need not."""
    if not isinstance(data, Column):
        return True
    found = data.values == code
    return bool((found if data.masked is None else found & ~data.masked).any())


def refuse_numbers_as_text(column: Column, name: str) -> None:
    """One stray cell makes a file's column of numbers text, and as levels it would lose its order.

    Plain digits throughout may be codes, such as postcodes, and so they stay levels.
    """
    scale = column.scale
    if scale is None or scale.declared or scale.levels is None:
        return
    texts = scale.levels.tolist() if family_of(scale.levels) == "strings" else []
    if all(text.isdigit() for text in texts):
        return
    short = [_fold(text) for text in texts if len(text) <= _LONGEST_FIXED]
    remedy = 'If they are levels, declare them as categories, as with .astype("category").'
    if 2 * sum(1 for text in short if _NUMBER.fullmatch(text)) > max(len(texts), 2):
        raise ValueError(
            f"{name} holds numbers as text: {first_non_number(cells(column), column.masked)}. "
            f"Convert them to numbers, and what is no number to a missing value. {remedy}"
        )
    if 2 * len(dates := [text for text in short if _DATE.fullmatch(text)]) > max(len(texts), 2):
        raise ValueError(f"{name} holds dates as text, such as {dates[0]!r}. Parse them. {remedy}")


def cells(column: Column) -> Iterator[Any]:
    """The values one by one, for a message that names the first of a kind."""
    levels = levels_of(column.scale)
    return iter(column.values) if levels is None else map(levels.__getitem__, column.values)


def first_non_number(items: Iterable[Any], missing: Array | None, width: int = 1) -> str | None:
    """Names the first cell that neither is a number nor spells one; or else the first string."""
    first_text = None
    for i, item in enumerate(items):
        if missing is not None and missing[i]:
            continue
        item = item.item() if isinstance(item, np.str_ | np.bytes_) else item
        try:
            if not isinstance(item, Number):
                float(item if isinstance(item, str | bytes) else "")
        except ValueError:
            return f"row {i // width} is {reprlib.repr(item)}, which is not a number"
        if first_text is None and isinstance(item, str | bytes):
            first_text = f"row {i // width} is {reprlib.repr(item)}, a number written as text"
    return first_text
