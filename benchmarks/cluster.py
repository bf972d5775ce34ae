"""A billion float32 rows on two worker processes of 1 GB each."""

import pickle
import tempfile
import timeit
from functools import partial
from pathlib import Path
from unittest import mock

import dask
import dask.array as da
import numpy as np
from distributed import Client, LocalCluster

import erm_fast as ef
from erm_fast._inputs.adapters.dask import DaskSource

from .report import duration, size, table

CHUNK = 10**7


def write_chunks(folder, count):
    rng = np.random.default_rng(0)
    for i in range(count):
        y = rng.integers(2, size=CHUNK, dtype=bool)
        np.save(folder / f"x{i}", rng.standard_normal(CHUNK, np.float32) + y)
        np.save(folder / f"y{i}", y)


def stored(folder, name, dtype, count):
    loads = [dask.delayed(np.load)(folder / f"{name}{i}.npy") for i in range(count)]
    return da.concatenate([da.from_delayed(load, (CHUNK,), dtype) for load in loads])


def peak_resident(reset=False):
    """This process's high-water mark, on Linux."""
    if reset:
        Path("/proc/self/clear_refs").write_text("5")
    return 1024 * int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])


def traffic(client, work):
    """(passes, bytes of results at the client, bytes between workers) for one call."""
    results, source = {"reduce": [], "peek": []}, DaskSource

    def recording(method):
        def call(*arguments, **options):
            results[method.__name__].append(result := method(*arguments, **options))
            return result

        return mock.patch.object(source, method.__name__, call)

    def exchanged():
        return sum(
            client.run(lambda dask_worker: dask_worker.transfer_outgoing_bytes_total).values()
        )

    before = exchanged()
    with recording(source.reduce), recording(source.peek):
        work()
    # A peek reduces a few chunks, and is no pass.
    passes = len(results["reduce"]) - len(results["peek"])
    received = len(pickle.dumps(results["reduce"]))
    return passes, received, max(exchanged() - before - received, 0)


def scaling():
    rows = []
    options = {"host": "127.0.0.1", "dashboard_address": None, "memory_limit": "1GB"}
    with (
        tempfile.TemporaryDirectory() as name,
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster) as client,
    ):
        write_chunks(folder := Path(name), 100)
        for count in (1, 10, 100):
            x, y = stored(folder, "x", np.float32, count), stored(folder, "y", bool, count)
            fit, read = partial(ef.fit_threshold, x, y), partial(dask.compute, x.sum(), y.sum())
            client.run(peak_resident, reset=True)
            passes, received, moved = traffic(client, fit)
            peak = max(client.run(peak_resident).values())
            ours, theirs = np.min(
                [[timeit.timeit(w, number=1) for w in (fit, read)] for _ in range(3)], axis=0
            )
            times = duration(ours), duration(theirs), f"{ours / theirs:.1f}×"
            rows.append([f"{len(y):,}", *times, passes, size(peak), size(moved), size(received)])
    header = [
        "Rows",
        "Fit",
        "Sums",
        "Ratio",
        "Passes",
        "Worker's peak",
        "Between workers",
        "To client",
    ]
    return table(header, rows)


def check_counts_past_32_bits():
    """Five billion rows, in Dask's chunks and as one array, against the exact counts."""
    values, copies = np.arange(CHUNK, dtype=np.float32) % 1000, 500
    labels = (values >= 50) != (np.arange(CHUNK) % 7 == 0)
    one = ef.fit_threshold(values, labels)
    x, y = (da.concatenate([da.from_array(a, chunks=-1)] * copies) for a in (values, labels))
    fit = ef.fit_threshold(x, y)
    assert (fit.threshold, fit.tp, fit.fn) == (one.threshold, copies * one.tp, copies * one.fn)
    assert ef.count_errors(y, ~y) == fit.n > 2**32
    same = ef.fit_threshold(np.broadcast_to(1.0, fit.n), np.broadcast_to(True, fit.n))
    assert same.tp == fit.n
    return (
        f"Counts past 2^32 are exact: {fit.n:,} rows gave the expected {fit.tp:,} true positives."
    )
