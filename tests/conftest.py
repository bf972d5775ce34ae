import contextlib
import os
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import HealthCheck, settings

from erm_fast import _kernels
from erm_fast._search import tuning
from erm_fast._utils import threads
from tests.helpers import CHUNKED

settings.register_profile(
    "seeded",
    max_examples=int(os.environ.get("ERM_FAST_EXAMPLES", "50")),
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(params=["avx2", "portable"])
def cpu_path(request):
    """Runs a test on the vector loops and on their portable twins."""
    if _kernels.allow_avx2(request.param == "avx2") != (request.param == "avx2"):
        pytest.skip("this CPU has no AVX2")
    yield
    _kernels.allow_avx2(True)


#: Sizes that force each route of the search on a few rows. All but three are of the chunked one.
ROUTES = {
    "compiled": {"IN_MEMORY_ROWS": tuning.IN_MEMORY_ROWS},
    "many levels": {"IN_MEMORY_ROWS": tuning.IN_MEMORY_ROWS},
    "narrowed": {"NARROWED_ROWS": tuning.NARROWED_ROWS, "NARROWED_SHARE": 1, "PILOT_SHARE": 1},
    "sorted": {},
    "pruned": {"SORT_AT_ONCE": 0},
    "refined": {"SORT_AT_ONCE": 0, "SORT_SURVIVORS": 1, "FINER_BUCKETS": 8, "TILE_ROWS": 3},
    "held": {"SORT_AT_ONCE": 0, "SORT_SURVIVORS": 4, "BYTES_A_HELD_ROW": 1, "MAX_BUCKETS": 8},
    "windowed": {
        "SORT_AT_ONCE": 0,
        "SORT_SURVIVORS": 2,
        "BYTES_A_HELD_ROW": 1,
        "WINDOW_FROM": 1,
        "WINDOW_REACH": 0.3,
        "MAX_BUCKETS": 8,
    },
    "batched": {
        "SORT_AT_ONCE": 0,
        "SORT_SURVIVORS": 0,
        "BATCH_ROWS": 3,
        "MAX_BUCKETS": 2,
        "FEW_RANGES": 0,
        "COLUMNS_A_PASS": 2,
    },
}


@pytest.fixture(params=ROUTES)
def route(request):
    with contextlib.ExitStack() as stack:
        for name, value in (CHUNKED | ROUTES[request.param]).items():
            stack.enter_context(mock.patch.object(tuning, name, value))
        if request.param == "many levels":
            stack.callback(_kernels.set_leaf_rows, _kernels.set_leaf_rows(1))
        if request.param in ("narrowed", "refined", "batched"):
            stack.enter_context(mock.patch.multiple(threads, MIN_JOB=2, MAX_JOB=16))
        yield


@pytest.fixture
def synchronous_dask():
    with pytest.importorskip("dask").config.set(scheduler="synchronous"):
        yield


@pytest.fixture
def published():
    """Reads a data set that its licence keeps out of this repository."""
    folder = os.environ.get("ERM_FAST_DATA")
    if not folder:
        pytest.skip("ERM_FAST_DATA does not name the folder of published data sets")
    pandas = pytest.importorskip("pandas")
    return lambda name: pandas.read_csv(Path(folder) / name)


@pytest.fixture
def any_labels(monkeypatch):
    """Lets arbitrary numbers be counted as predictions, though they look nothing like labels."""
    monkeypatch.setattr("erm_fast._risk.mismatches.check_labels", lambda *_: None)
