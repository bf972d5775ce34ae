"""The random bits of resamples and shuffles, in jobs that no number of threads can change."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np

from erm_fast._utils import threads
from erm_fast._utils.arguments import read_integer
from erm_fast._utils.progress import progress_line
from erm_fast._utils.types import Array

T = TypeVar("T")

#: A row is drawn with 32 random bits, which up to this many rows favour none by over 2.4%.
_MAX_ROWS = 10**8
MAX_REPEATS = 10**8
#: By default there are this many resamples, within this many draws of a row in all.
REPEATS, _DRAWS = 2000, 5 * 10**7
#: With fewer than this, an interval would rest on too few at each end.
LEAST_REPEATS = 200
#: The rows drawn in one job.
_JOB_ROWS = 1 << 17


class Draws(NamedTuple):
    repeats: int
    seed: int
    progress: bool
    n_threads: int | None

    def run(
        self, title: str, rows: int, width: int, use: Callable[[Array], tuple[T, int]]
    ) -> list[T]:
        """`use` takes `width` draws for each of some repeats, on a sample of that many `rows`.

        It gives its result and the repeats that it kept. The others are drawn again.
        """
        each = max(_JOB_ROWS // rows, 1)

        def job(done: int) -> list[T]:
            generator, parts = np.random.SFC64((self.seed, done)), []
            wanted = min(each, self.repeats - done)
            while wanted:
                bits = generator.random_raw((wanted * width + 1) // 2).view(np.uint32)
                part, kept = use(bits[: wanted * width].reshape(wanted, width))
                parts.append(part)
                wanted -= kept
                advance(kept)
            return parts

        jobs = [partial(job, done) for done in range(0, self.repeats, each)]
        workers = threads.thread_count(self.n_threads, 4 * rows * self.repeats)
        with progress_line(self.progress, title, self.repeats) as advance:
            return [part for parts in threads.run(jobs, workers) for part in parts]


def check_rows(n: int) -> None:
    read_integer("A bootstrap's number of rows", n, least=1, most=_MAX_ROWS)


def affordable_repeats(n: int, *, needed: bool) -> int:
    """The default for that many rows. It may be 0, unless some are `needed`."""
    repeats = min(REPEATS, _DRAWS // n)
    return repeats if repeats >= LEAST_REPEATS else LEAST_REPEATS * needed


def read_cluster_repeats(repeats: int) -> int:
    """All that is said of clusters rests on the resamples."""
    return read_integer("With clusters, repeats", repeats, least=20, most=MAX_REPEATS)
