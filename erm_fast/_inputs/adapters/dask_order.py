"""Takes the chunks of Dask collections so that their rows pair up, or refuses them.

Dask plans each collection apart. Two columns of a shuffled dataframe can each get their own run of
the shuffle, and so their own row order, with equal lengths and even equal indexes. So inputs are
paired if the keys of their graphs show one origin, or else if their indexes name every row.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
from dask.base import compute
from dask.core import flatten, get_dependencies
from dask.delayed import delayed

from erm_fast._utils.types import Data

#: The last step of each of Dask's methods of shuffling a dataframe.
_SHUFFLE = re.compile("^(?!group-|split-).*((disk|task|simple|p2p)shuffle|hashjoinp2p)")
#: Joins with no shuffle. Their row order follows from the partitions that they are given.
_JOIN = re.compile("broadcastjoin|blockwisemerge")
#: The step that turns a dataframe into an array.
_VALUES = re.compile(r"\bvalues-")


def _rows_may_differ(names: Iterable[str]) -> ValueError:
    return ValueError(
        f"The rows of {', '.join(names)} cannot be paired: they were read, filtered, shuffled, "
        "joined or persisted apart, and no equal and unique index shows that they match. "
        "Pass columns of one Dask dataframe, as frame['x'] and frame['y'], without "
        ".values or to_dask_array(); or persist() the dataframe before taking anything from it."
    )


class _Origin(NamedTuple):
    """The names of the steps that some chunks come from."""

    steps: frozenset[str]
    roots: frozenset[str]
    persisted: frozenset[str]  #: the roots that hold a dataframe's computed partitions

    def like(self, *patterns: re.Pattern[str]) -> frozenset[str]:
        return frozenset(step for step in self.steps if any(p.search(step) for p in patterns))


def _name(key: object) -> str:
    return str(key[0] if isinstance(key, tuple) else key)


def _differ(items: Iterable[object]) -> bool:
    return len(set(items)) > 1


def _origin(graph: dict[Any, Any], keys: Iterable[Any], *, scalars: bool = True) -> _Origin:
    """Without `scalars`, a lone chunk that goes to every partition is left out, as x.max() is."""
    sizes = Counter(map(_name, graph))
    steps, roots, persisted = set(), set(), set()
    stack = list(seen := set(keys))
    while stack:
        key = stack.pop()
        name, task, needs = _name(key), graph[key], get_dependencies(graph, key) - {key}
        if not needs:
            roots.add(name)
            is_data = not callable(task[0] if isinstance(task, tuple) else task)
            if is_data and (_VALUES.search(name) or not isinstance(task, np.ndarray)):
                persisted.add(name)
        # A persisted partition keeps its shuffle's name, but not the steps that led to it.
        if not (_SHUFFLE.search(name) and all(_SHUFFLE.search(_name(k)) for k in needs)):
            steps.add(name)
        if not scalars:
            needs = {k for k in needs if sizes[_name(k)] > 1} or needs
        stack.extend(needs - seen)
        seen |= needs
    return _Origin(frozenset(steps), frozenset(roots), frozenset(persisted))


def require_one_order(
    collections: Sequence[Data], names: Sequence[str], *, beside_memory: bool
) -> None:
    """For arrays, and dataframes beside them: an array has no index that could prove its order."""
    shuffles: list[frozenset[str]] = [frozenset()] if beside_memory else []
    persisted, joined = [], []
    for data in collections:
        graph = dict(data.__dask_graph__())
        origin = _origin(graph, flatten(data.__dask_keys__()))
        shuffles.append(origin.like(_SHUFFLE))
        if origin.like(_VALUES) or not isinstance(data, da.Array):
            persisted.append(origin.persisted)
            if _is_joined(graph):
                joined.append(len(data.__dask_keys__()))
    # Dask may read a file in other partitions for each array, which a join then orders apart.
    if _differ(shuffles) or _differ(persisted) or _differ(joined):
        raise _rows_may_differ(names)


def _is_joined(graph: dict[Any, Any]) -> bool:
    for key, task in graph.items():
        # A fused task holds the graph of its steps as its first argument.
        steps = next(iter(getattr(task, "args", ())), None)
        if any(_JOIN.search(_name(k)) for k in (key, *(steps if type(steps) is dict else ()))):
            return True
    return False


def zip_frames(frames: Sequence[Data], names: Sequence[str]) -> tuple[list[Data], bool]:
    """One collection of tuples of partitions, and whether only their indexes can pair them."""
    # The whole optimiser must run: a plan that is unoptimised, or only simplified, can lose rows.
    # It also drops unused columns. Unfused, each frame keeps tasks of its own to trace.
    zipped = frames[0].map_partitions(
        _zip, *frames[1:], meta=(None, object), enforce_metadata=False, align_dataframes=False
    )
    zipped = zipped.optimize(fuse=False)
    graph, keys = dict(zipped.__dask_graph__()), zipped.__dask_keys__()
    steps = {_name(key) for key in get_dependencies(graph, keys[0])}
    partitions = [[key for key in graph if _name(key) == step] for step in steps]
    if _differ(map(len, [keys, *partitions])):
        raise _rows_may_differ(names)
    origins = [_origin(graph, each, scalars=False) for each in partitions]
    reordered = _differ((origin.like(_SHUFFLE, _JOIN), origin.persisted) for origin in origins)
    if reordered and not frames[0].known_divisions and not _index_names_rows(frames[0]):
        raise _rows_may_differ(names)
    return [zipped], reordered or _differ(origin.roots for origin in origins)


def _zip(*partitions: Data) -> tuple[Data, ...]:
    return partitions


def unzip(partitions: Sequence[Data], names: Sequence[str], needs_index: bool) -> dict[str, Data]:
    index, *others = (part.index for part in partitions)
    if not all(other.equals(index) for other in others) or (needs_index and not index.is_unique):
        raise _rows_may_differ(names)
    return dict(zip(names, partitions, strict=True))


def _index_names_rows(frame: Data) -> bool:
    """Whether an equal index would prove the pairing of frames that were reordered apart."""
    look = delayed(lambda part: (len(part), np.array_equal(part.index, np.arange(len(part)))))
    sizes, numbered = zip(*compute(*map(look, frame.to_delayed())), strict=True)
    # A join or reset_index numbers each partition from 0, in whatever order its rows came.
    if numbered[np.argmax(sizes)] and 1 < max(sizes) == sum(sizes):
        return False
    labels = frame.map_partitions(_hash_index, meta=(None, np.uint64))
    return bool(labels.nunique().compute() == sum(sizes))


def _hash_index(part: Data) -> Data:
    import pandas as pd

    return pd.util.hash_pandas_object(part.index).reset_index(drop=True)
