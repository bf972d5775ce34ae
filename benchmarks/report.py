"""Markdown for the benchmarks' figures."""

import timeit
import tracemalloc
from importlib.metadata import version


def named(package, text=""):
    return f"{package} {version(package)} {text}".strip()


def duration(seconds):
    for unit, scale in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= scale or unit == "µs":
            return f"{float(f'{seconds / scale:.3g}'):g} {unit}"
    raise AssertionError


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def speed_up(row):
    ratio = row["theirs"] / row["ours"]
    return f"{ratio:.0f}×" if ratio >= 10 else f"{ratio:.1f}×" if ratio >= 2 else f"{ratio:.2f}×"


def ratio_table(rows, *, with_targets=False):
    header, lines = ["Work", "erm_fast", "Baseline", "Its time", "Speed-up"], []
    for row in rows:
        times = duration(row["ours"]), row["baseline"], duration(row["theirs"])
        lines.append([row["work"], *times, speed_up(row), *[_verdict(row)] * with_targets])
    return table(header + ["Target"] * with_targets, lines)


def _verdict(row):
    if (target := row["target"]) is None:
        return ""
    return f"{round(target, 2):g}×" + " missed" * (row["theirs"] / row["ours"] < target)


def size(n_bytes):
    return f"{float(f'{n_bytes / 1e6:.3g}'):g} MB"


def best_time(work, seconds=0.3, least=3):
    """The least time of one call, over at least `least` tries; a slow call gets one."""
    first = timeit.timeit(work, number=1)
    if first > 5:
        return first
    calls = max(1, int(0.002 / first))
    tries = max(least, int(seconds / (first * calls)))
    return min(timeit.repeat(work, number=calls, repeat=tries)) / calls


def peak_memory(work):
    """The most bytes that Python and NumPy hold at once, beyond the input."""
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
