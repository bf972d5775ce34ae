"""Runs jobs that release the GIL on one shared pool, with the caller working too."""

import contextlib
import contextvars
import math
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from itertools import islice, pairwise
from typing import TypeVar

from erm_fast._utils.types import Array

T = TypeVar("T")

#: Rows of a simple pass below which waking a thread costs more than it saves.
MIN_JOB = 1 << 18
#: Rows of a simple pass in one job, so that Ctrl-C is seen promptly.
MAX_JOB = 1 << 23

_pool: ThreadPoolExecutor | None = None
_pool_lock = threading.Lock()


def _forget_pool() -> None:
    global _pool, _pool_lock
    _pool, _pool_lock = None, threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_pool)


def _limit(variable: str) -> int | None:
    text = os.environ.get(variable, "").split(",")[0].strip()
    return int(text) if text.isdecimal() else None


def _cores() -> int:
    # From Python 3.13, cpu_count also reflects -X cpu_count.
    cores = os.cpu_count() or 1
    if hasattr(os, "sched_getaffinity"):
        cores = min(cores, len(os.sched_getaffinity(0)))
    return min(cores, _limit("PYTHON_CPU_COUNT") or cores)


def thread_count(n_threads: int | None, work: int) -> int:
    """How many threads `work` rows deserve: within `n_threads`, or else the host's limits."""
    if work < 2 * MIN_JOB:
        return 1
    if n_threads is None:
        # joblib and Dask set this variable in their workers.
        n_threads = _limit("OMP_NUM_THREADS") or _cores()
    return min(n_threads, _cores(), work // MIN_JOB)


def split(length: int, threads: int, cost: int = 1) -> list[slice]:
    """Even slices, a multiple of `threads` where possible, of items that cost `cost` rows each."""
    waves = -(-length * cost // (threads * MAX_JOB))
    parts = max(1, min(length, threads * waves))
    return [slice(a, b) for a, b in pairwise(length * i // parts for i in range(parts + 1))]


def run(jobs: Sequence[Callable[[], T]], threads: int) -> list[T]:
    """The jobs' results, in order. A busy pool never blocks: the caller then does it all."""
    if threads == 1 or len(jobs) == 1:
        return [job() for job in jobs]
    results: list[Future[T]] = [Future() for _ in jobs]
    queue = deque(zip(jobs, results, strict=True))

    def drain() -> None:
        while True:
            try:
                job, result = queue.popleft()
            except IndexError:
                return
            try:
                result.set_result(job())
            except Exception as error:
                result.set_exception(error)

    helpers = []
    try:
        # No thread can start at interpreter exit, or at the process's limit.
        with contextlib.suppress(RuntimeError):
            for _ in range(min(threads, len(jobs)) - 1):
                helpers.append(_submit(drain))
        drain()
        return [result.result() for result in results]
    finally:
        queue.clear()
        for helper in helpers:
            helper.cancel()


def any_part(
    task: Callable[[Array, Array], bool],
    rows: Array,
    out: Array,
    n_threads: int | None,
    cost: float,
) -> bool:
    """Run `task` on matching parts of the two arrays. Returns whether it is true of any."""
    work = int(len(rows) * cost)
    if work < 2 * MIN_JOB:
        return task(rows, out)
    workers = thread_count(n_threads, work)
    parts = split(len(rows), workers, math.ceil(cost))
    return any(run([partial(task, rows[part], out[part]) for part in parts], workers))


def stream(jobs: Iterable[Callable[[], T]], threads: int, wave: int) -> Iterator[list[T]]:
    """The jobs' results, `wave` at a time, so that they need not all be held at once."""
    waiting = iter(jobs)
    while batch := list(islice(waiting, wave)):
        yield run(batch, threads)


def _submit(job: Callable[[], None]) -> Future[None]:
    global _pool
    with _pool_lock:
        if _pool is None:
            _pool = ThreadPoolExecutor(max(_cores() - 1, 1), thread_name_prefix="erm_fast")
        pool = _pool
    try:
        # A free-threaded Python's new thread would keep this caller's np.errstate for good.
        return contextvars.Context().run(pool.submit, job)
    except KeyboardInterrupt:
        # The pool may have started a thread and not noted it. The exit would wait for it for ever.
        pool.shutdown(wait=False)
        _forget_pool()
        raise
