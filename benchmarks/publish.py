"""Measures everything, and rewrites the figures in the docs: python -m benchmarks.publish [part...]

A figure lives between the comments <!-- begin NAME --> and <!-- end NAME --> of a page.
"""

import argparse
import json
import os
import platform
import re
import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

from . import binning, cluster, folds, growth, peers, test_tree
from .report import duration, ratio_table, speed_up, table

MANY = "Thresholds by the thousand"
ROOT = Path(__file__).parents[1]
#: The README's rows: a section and its work, and a title.
HEADLINES = {
    ("Threshold, n = 100", "Gaussian, bool"): "Best threshold, 100 rows",
    ("Threshold, n = 1e4", "Gaussian, bool"): "Best threshold, 10,000 rows",
    ("Threshold, n = 1e7", "Gaussian, bool"): "Best threshold, 10 million rows",
    (MANY, "fit_thresholds, 100 × 20,000, C order"): "20,000 columns of 100 rows",
    (MANY, "fit_thresholds, 1,000 × 10,000, C order"): "10,000 columns of 1,000 rows",
    (MANY, "1e6 rows in 10,000 groups, named by integers"): "10,000 groups of 100 rows",
    ("Two-level trees", "1e5 × 10"): "Best two-level tree, 100,000 × 10",
    ("Reporting", "2,000 resamples of 1,000 rows"): "Bootstrap of 1,000 rows",
}


def write(name, text):
    region = re.compile(rf"(<!-- begin {name} -->\n).*?(<!-- end {name} -->)", re.DOTALL)
    pages = [
        page
        for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
        if region.search(page.read_text("utf-8"))
    ]
    if not pages:
        raise LookupError(f"No page has a region named {name}.")
    for page in pages:
        page.write_text(
            region.sub(lambda m: f"{m[1]}\n{text}\n\n{m[2]}", page.read_text("utf-8")), "utf-8"
        )


def machine():
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    packages = ", ".join(
        f"{p} {version(p)}" for p in ("numpy", "scipy", "pandas", "polars", "scikit-learn", "dask")
    )
    disabled = os.environ.get("NPY_DISABLE_CPU_FEATURES")
    return (
        f"Measured on {os.cpu_count()} cores of an {model[1] if model else platform.machine()} "
        f"under {platform.system()}, with Python {platform.python_version()}, {packages}."
    ) + f" NumPy's {disabled} code was turned off." * bool(disabled)


def ratios():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "ratios.json")
        command = ["pytest", "benchmarks", "-q", "--benchmark-quiet", f"--ratios={path}"]
        subprocess.run([sys.executable, "-m", *command], cwd=ROOT, check=True)
        write_ratios(json.loads(path.read_text()))


def write_ratios(rows):
    sections = dict.fromkeys(row["section"] for row in rows)
    sections = sorted(sections, key=lambda name: not name.startswith("Threshold,"))
    tables = (f"### {s}\n\n{ratio_table([r for r in rows if r['section'] == s])}" for s in sections)
    write("ratios", "\n\n".join(tables))
    headlines = []
    for key, title in HEADLINES.items():
        rivals = [
            r for r in rows if (r["section"], r["work"]) == key and r["baseline"] != "one read"
        ]
        best = min(rivals, key=lambda row: row["theirs"])
        headlines.append([title, duration(best["ours"]), speed_up(best), best["baseline"]])
    write("headlines", table(["Work", "Time", "Speed-up", "Over the best rival"], headlines))
    write("machine", machine())


PARTS = {
    "ratios": ratios,
    "memory": lambda: growth.speed_up(ROOT / "docs/images/speed_up.png"),
    "tree_accuracy": test_tree.accuracy,
    "tree_memory": test_tree.memory,
    "certificates": growth.certificates,
    "large": growth.ten_times_usual,
    "binning": binning.accuracy,
    "binning_speed": binning.speed,
    "costs": peers.costs,
    "folds": folds.scores_and_times,
    "guarantees": peers.guarantees,
    "selective": peers.selective,
    "cluster": cluster.scaling,
    "counts": cluster.check_counts_past_32_bits,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"some of: {', '.join(PARTS)}; all by default")
    parts = parser.parse_args().parts or list(PARTS)
    if unknown := set(parts) - set(PARTS):
        parser.error(f"unknown parts: {', '.join(sorted(unknown))}")
    for part in parts:
        if (text := PARTS[part]()) is not None:
            write(part, text)
            print(f"{text}\n", flush=True)
