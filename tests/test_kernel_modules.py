"""The kernels are separate binaries, which must act as one package."""

import importlib
import os
import pickle
import pkgutil
import shutil
import subprocess
import sys
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

import numpy as np
import pytest

import erm_fast as ef
from erm_fast import _kernels
from erm_fast._risk.bucket_totals import BucketTotals
from erm_fast._risk.objectives import ERROR_RATE
from erm_fast._search.goals import goal_of
from erm_fast._utils.kernel_types import RowCounts

KEYS, PAIR = np.arange(4), np.array([False, True])
GOAL = goal_of(ERROR_RATE, ">=", False)
TOTALS = BucketTotals(KEYS, None, RowCounts(), None)
BINARIES = {
    found.name.removeprefix("erm_fast._kernels."): Path(
        importlib.import_module(found.name).__file__
    )
    for found in pkgutil.walk_packages(_kernels.__path__, "erm_fast._kernels.")
    if not found.ispkg
}


def sort_columns():
    table = _kernels.SortedTable([KEYS], [None], [False], (KEYS > 1).view("u1"), 2, KEYS, 4, 1, 0)
    table.sort(0, 1)
    return table


SORTED = sort_columns()
#: For each module that has vector loops, a call that reaches one, and none of another module's.
VECTOR_CALLS = {
    "common.columns": lambda: _kernels.to_keys(KEYS),
    "counting.clusters": lambda: _kernels.ClusteredRows([0, 0], 1).count_errors(
        [PAIR[None]], PAIR, True
    ),
    "counting.flags": lambda: _kernels.label_above(1, PAIR, KEYS, np.empty(4, bool)),
    "counting.mismatch": lambda: _kernels.count_mismatches(KEYS[None], KEYS, None),
    "counting.suspects": lambda: _kernels.find_suspects(KEYS[None], KEYS, 0, True, False),
    "hashing.groups": lambda: _kernels.number_values(KEYS, 0),
    "hashing.table": lambda: _kernels.mix_column(KEYS, np.zeros(4, np.uint64)),
    "search.level": lambda: _kernels.split_classes(KEYS, KEYS > 1, None, PAIR),
    "search.search": lambda: _kernels.Search(GOAL, (1, 5), 6).prune(TOTALS, None, 9),
    "search.in_memory": lambda: _kernels.search_column(KEYS, KEYS > 1, None, PAIR, GOAL),
    "sorted.resampling": lambda: _kernels.resampled_cuts(KEYS, KEYS, np.ones((1, 6), "u4"), GOAL),
    "sorted.splits": lambda: _kernels.SplitSearch(KEYS / 1, None, 0, True, None, None),
    "tree.solver": lambda: _kernels.TreeSearch(SORTED, 2, print).deepen(),
    "tree.orders": sort_columns,
    "sorted.ties": lambda: _kernels.tied_blocks(
        KEYS[None], KEYS > 1, None, PAIR, np.array([0, 4]), np.ones(1, "u1"), False
    ),
    "tree.roots": lambda: _kernels.TreeTable([KEYS], KEYS > 1, None, PAIR, [(0.5, 0)] * 2, 2),
}


@pytest.mark.parametrize("cpu_path", ["portable"], indirect=True)
@pytest.mark.parametrize("module", VECTOR_CALLS)
def test_forcing_the_portable_path_reaches_each_module(cpu_path, module):
    _kernels.running_totals(np.ones(4))
    assert not _kernels.took_portable_loop()
    VECTOR_CALLS[module]()
    assert _kernels.took_portable_loop()


def test_no_module_with_vector_loops_is_left_untested():
    # The name of such a loop ends so, and stays among a binary's symbols.
    with_loops = {name for name, path in BINARIES.items() if b"_avx2" in path.read_bytes()}
    if "common.columns" not in with_loops:
        pytest.skip("these binaries have no symbols, or no vector loops")
    assert with_loops - {"common.cpu"} <= VECTOR_CALLS.keys()


def test_pickles_that_name_the_package_open():
    formula = pickle.loads(b"cerm_fast._kernels\nFormula\n(I3\ntR.")
    assert formula is _kernels.Formula.MATTHEWS


@pytest.mark.skipif("ERM_FAST_INSTRUMENTED" in os.environ, reason="an emulator starts no Python")
def test_a_clone_with_no_binaries_says_to_rebuild(tmp_path):
    binaries = shutil.ignore_patterns("__pycache__", *(f"*{end}" for end in EXTENSION_SUFFIXES))
    shutil.copytree(ef.__path__[0], tmp_path / "erm_fast", ignore=binaries)
    (tmp_path / "erm_fast" / f"_kernels{EXTENSION_SUFFIXES[-1]}").write_bytes(b"another layout")
    command = [sys.executable, "-c", "import erm_fast"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert "run 'pip install .' to rebuild" in done.stderr.splitlines()[-1]
