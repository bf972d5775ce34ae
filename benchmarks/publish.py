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

from . import binning, cluster, folds, growth, peers, tables, test_tree

ROOT = Path(__file__).parents[1]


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
    for name, text in tables.regions(rows).items():
        write(name, text)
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
