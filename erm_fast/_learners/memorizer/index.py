"""An exact hash index from points, of one column or several, to codes."""

import os
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from erm_fast import _kernels
from erm_fast._kernels import from_keys
from erm_fast._utils import threads
from erm_fast._utils.sources import source_changed
from erm_fast._utils.types import ORDERED, Array
from erm_fast._values.exact import native

MAX_POINTS = 2**31 - 2
#: A lookup costs about as much as this many rows of a simple pass.
_COST = 4
_TILE_ROWS = 1 << 14
_ATTEMPTS = 4


def _new_seed() -> int:
    # No set of keys can then be slow by design. Nothing that a caller sees depends on it.
    return int.from_bytes(os.urandom(8))


class KeyTable:
    """Maps each distinct value of `keys` to its first row's `codes` entry − `first_code` + 1."""

    def __init__(self, keys: Array, codes: Array, first_code: int, n_threads: int | None) -> None:
        workers, refused = threads.thread_count(n_threads, len(keys) * _COST), 1
        while refused:
            self.table = _kernels.HashTable(len(keys), _new_seed())
            if len(keys) * _COST <= threads.MIN_JOB:
                self.count, self.conflicts, refused = self.table.insert(
                    keys, codes, first_code, 0, 1
                )
                continue
            tallies = []
            for rows in threads.split(len(keys), 1, _COST):
                insert = partial(self.table.insert, keys[rows], codes[rows], first_code)
                jobs = [partial(insert, share, workers) for share in range(workers)]
                tallies += threads.run(jobs, workers)
            self.count, self.conflicts, refused = map(sum, zip(*tallies, strict=True))

    def find(self, keys: Array, answers: Array | None, n_threads: int | None) -> Array | None:
        """`answers[code]` for each key, or the codes; 0 is absent. None if a key is missing."""
        out = np.empty(len(keys), np.uint32 if answers is None else answers.dtype)
        find = partial(self.table.find, answers)
        return None if threads.any_part(find, keys, out, n_threads, _COST) else out


def _digest(columns: Sequence[Array], seed: int) -> Array:
    digests = np.full(len(columns[0]), seed, np.uint64)
    for start in range(0, len(digests), _TILE_ROWS):
        tile = slice(start, start + _TILE_ROWS)
        for column in columns:
            _kernels.mix_column(column[tile], digests[tile])
    return digests


def _same_rows(columns: Sequence[Array], stored: Sequence[Array], rows: Array) -> Array:
    same = np.ones(len(rows), bool)
    for start in range(0, len(rows), _TILE_ROWS):
        tile = slice(start, start + _TILE_ROWS)
        for column, kept in zip(columns, stored, strict=True):
            same[tile] &= column[tile] == kept[rows[tile]]
    return same


def first_rows(columns: Sequence[Array], n_threads: int | None) -> Array:
    """For each row, the first row that holds the same point."""
    numbers = np.arange(len(columns[0]), dtype=np.uint32)
    for _ in range(_ATTEMPTS):
        keys = columns[0] if len(columns) == 1 else _digest(columns, _new_seed())
        found = KeyTable(keys, numbers, 0, n_threads).find(keys, None, n_threads)
        if found is not None and found.all():
            rows = found.astype(np.intp) - 1
            # Two different rows can share a digest, though hardly for two seeds.
            if len(columns) == 1 or _same_rows(columns, columns, rows).all():
                return rows
    raise source_changed()


class ValueIndex:
    """Single values, held in the table alone. With `conflicts`, one came with several codes."""

    def __init__(self, values: Array, codes: Array, first_code: int, n_threads: int | None) -> None:
        self.dtypes: list[np.dtype[Any]] = [native(values.dtype)]
        self._table = KeyTable(values, codes, first_code, n_threads)
        self.count, self.conflicts = self._table.count, self._table.conflicts
        if not self.conflicts and 1.4 * self.count < len(values):
            (distinct,), their_codes = self.items()
            self._table = KeyTable(distinct, their_codes, 1, n_threads)

    def items(self) -> tuple[list[Array], Array]:
        keys, codes = self._table.table.items(self.count)
        return [from_keys(keys, self.dtypes[0])], codes

    def find(self, columns: Sequence[Array], answers: Array, n_threads: int | None) -> Array | None:
        """`answers[code]` for each point, where 0 is absent. None if a value is missing."""
        if answers.dtype.kind in ORDERED:
            return self._table.find(columns[0], answers, n_threads)
        codes = self._table.find(columns[0], None, n_threads)
        return None if codes is None else answers.take(codes, mode="clip")


class RowIndex:
    """Distinct rows, found by their digests and then compared in full."""

    def __init__(self, columns: Sequence[Array], codes: Array, n_threads: int | None) -> None:
        self.dtypes: list[np.dtype[Any]] = [native(column.dtype) for column in columns]
        self._columns, self.count = list(columns), len(codes)
        self._codes = (codes + 1).astype(np.uint32)
        for _ in range(_ATTEMPTS):
            self._seed = _new_seed()
            digests = _digest(columns, self._seed)
            self._table = KeyTable(digests, np.arange(self.count), 0, n_threads)
            if self._table.count == self.count:
                return
        raise source_changed()

    def items(self) -> tuple[list[Array], Array]:
        return self._columns, self._codes

    def find(self, columns: Sequence[Array], answers: Array, n_threads: int | None) -> Array | None:
        """As `ValueIndex.find`, for complete columns."""
        found = self._table.find(_digest(columns, self._seed), None, n_threads)
        assert found is not None
        rows = found.astype(np.intp) - 1
        seen = (rows >= 0) & _same_rows(columns, self._columns, rows)
        return answers.take(self._codes[rows] * seen, mode="clip")
