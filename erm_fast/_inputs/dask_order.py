"""Whether Dask collections hold their rows in the same order.

Dask plans each collection apart. Two columns of a shuffled dataframe can each get their own run of
the shuffle, and so their own row order, with equal lengths and no other sign. Only the names of the
tasks tell, so inputs are paired only if they come from the very same shuffles.
"""

import re
from collections.abc import Iterable

import dask.array as da
from dask.core import get_dependencies

from erm_fast._utils.types import Data

#: The last step of each of Dask's methods of shuffling a dataframe.
_SHUFFLE = re.compile("(disk|task|simple|p2p)shuffle|hashjoinp2p")
#: Joins with no shuffle. Their row order follows from the partitions that they are given.
_JOIN = re.compile("broadcastjoin|blockwisemerge")


def rows_may_differ(names: Iterable[str]) -> ValueError:
    return ValueError(
        f"The rows of {', '.join(names)} cannot be paired: they do not come from one run of a "
        "shuffle or join (set_index, merge, sort_values, drop_duplicates, groupby...), and each "
        "run has its own row order. Pass columns of one Dask dataframe, as frame['x'] and "
        "frame['y'], without .values or to_dask_array(); or persist() the dataframe before taking "
        "anything from it."
    )


def share_shuffles(inputs: Iterable[Data]) -> bool:
    """Whether the same shuffles order all these Dask arrays and dataframe expressions."""
    runs = {
        frozenset(_graph_shuffles(data) if isinstance(data, da.Array) else _frame_shuffles(data))
        for data in inputs
    }
    return len(runs) == 1


def is_joined(array: Data) -> bool:
    """Whether a Dask array comes from a join of dataframes."""
    for key, task in array.dask.items():
        # A fused task holds the graph of its steps as its first argument.
        steps = next(iter(getattr(task, "args", ())), None)
        if any(_JOIN.search(_name(k)) for k in (key, *(steps if type(steps) is dict else ()))):
            return True
    return False


def _name(key: object) -> str:
    return str(key[0] if isinstance(key, tuple) else key)


def _graph_shuffles(data: Data) -> set[str]:
    graph = dict(data.__dask_graph__())
    # A persisted partition keeps its shuffle's name, but not the steps that led to it.
    return {
        _name(key)
        for key in graph
        if _is_shuffle(key) and not all(map(_is_shuffle, get_dependencies(graph, key)))
    }


def _frame_shuffles(expression: Data) -> set[str]:
    found: set[str] = set()
    seen, stack = set(), [expression.lower_completely()]
    while stack:
        step = stack.pop()
        if step._name in seen:
            continue
        seen.add(step._name)
        if not step.dependencies():
            found |= _graph_shuffles(step)  # a frame may be made from arrays or delayed pieces
        elif step.ndim:  # a scalar, such as nunique(), has no row order to pass on
            stack.extend(step.dependencies())
            found.update(filter(_is_shuffle, [step._name]))
    return found


def _is_shuffle(key: object) -> bool:
    name = _name(key)
    return bool(_SHUFFLE.search(name)) and not name.startswith(("group-", "split-"))
