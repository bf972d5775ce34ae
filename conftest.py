"""Shared by tests/ and the docstring examples."""

import copy
import json
import os
import sys
import threading
import tracemalloc

import pytest

from erm_fast._results import record
from erm_fast._results.record import Record

os.environ.setdefault("MPLBACKEND", "Agg")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")


@pytest.fixture(autouse=True)
def check_every_result(request, monkeypatch):
    """Each result that a test builds must pass its own checks, and survive saving and copying."""
    build, adopt, state = Record.__init__, Record._as_given.__func__, threading.local()

    def build_and_check(result, *args, **fields):
        build(result, *args, **fields)
        # Restoring makes its own checks, and a copy would spoil a measurement of memory.
        if getattr(state, "restoring", False) or tracemalloc.is_tracing():
            return
        try:
            text = json.dumps(result.to_dict(), allow_nan=False)
            assert copy.deepcopy(restore(json.loads(text))) == result
        except ValueError as error:
            raise AssertionError(f"{type(result).__name__} does not survive saving") from error

    def adopt_and_check(cls, fields):
        built = cls(**fields)
        assert all(
            vars(built)[name] is value or type(value) is tuple for name, value in fields.items()
        )
        return adopt(cls, fields)

    def restore(data, restore=record._restore):
        outer, state.restoring = getattr(state, "restoring", False), True
        try:
            return restore(data)
        finally:
            state.restoring = outer

    if not request.node.get_closest_marker("unchecked_results"):
        monkeypatch.setattr(Record, "__init__", build_and_check)
        monkeypatch.setattr(Record, "_as_given", classmethod(adopt_and_check))
        monkeypatch.setattr(record, "_restore", restore)
