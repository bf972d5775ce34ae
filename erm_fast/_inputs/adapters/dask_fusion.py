"""Fuses the tasks that make each chunk, which a cluster would spread over its workers."""

from collections.abc import Sequence
from functools import partial
from graphlib import TopologicalSorter
from typing import Any

from dask.core import get, get_dependencies, keys_in_tasks
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import GraphNode, TaskRef

#: A task with more paths to the graph's roots is not fused, so that they can run in parallel.
_MOST_PATHS = 64
_CHUNK = "erm-fast-chunk"


def fuse(graph: HighLevelGraph, chunks: Sequence[Sequence[Any]]) -> list[tuple[Any, ...]]:
    """For each list of keys, a task that gives their values. It runs what no other list needs."""
    tasks = dict(graph)
    needs = {key: get_dependencies(tasks, key) - {key} for key in tasks}
    order = list(TopologicalSorter(needs).static_order())
    # The scheduler must see annotated tasks, futures, and what follows a P2P shuffle's barrier.
    pinned = {key for layer in graph.layers.values() if layer.annotations for key in layer}
    paths: dict[Any, float] = {}
    for key in order:
        is_barrier = isinstance(tasks[key], GraphNode) and tasks[key].block_fusion
        paths[key] = float("inf") if is_barrier else sum(paths[k] for k in needs[key]) or 1.0
        if paths[key] > _MOST_PATHS or not _references(tasks[key]) <= needs[key]:
            pinned.add(key)
    owners: dict[Any, int | None] = {}  # the one chunk that needs a key, if there is only one
    for chunk, keys in enumerate(chunks):
        owners |= {key: chunk if owners.get(key, chunk) == chunk else None for key in keys}
    own = [{_CHUNK: list(keys)} for keys in chunks]
    for key in filter(owners.__contains__, reversed(order)):
        if (owner := None if key in pinned else owners[key]) is not None:
            own[owner][key] = tasks[key]
        owners |= {k: owner if owners.get(k, owner) == owner else None for k in needs[key]}
    shared = [keys_in_tasks(tasks, list(part.values())) - part.keys() for part in own]
    return [(partial(_run, part, [*keys]), *keys) for part, keys in zip(own, shared, strict=True)]


def _references(task: Any) -> set[Any]:
    """The keys that it refers to outright. `get_dependencies` misses futures outside the graph."""
    if isinstance(task, GraphNode | TaskRef):
        return {task.key} if isinstance(task, TaskRef) else set(task.dependencies)
    items = task.values() if type(task) is dict else task if type(task) in (tuple, list) else ()
    return set().union(*map(_references, items))


def _run(tasks: dict[Any, Any], shared: list[Any], *values: Any) -> Any:
    return get(tasks, _CHUNK, dict(zip(shared, values, strict=True)))
