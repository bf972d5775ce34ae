"""Races erm_fast against baselines, turn and turn about, and prints the table of ratios."""

import json
import time
import timeit
from pathlib import Path

import numpy as np
import pytest

from .report import ratio_table

#: Seconds that each side runs in all, and the least and the most of them in one turn.
SECONDS, SHORTEST_TURN, LONGEST_TURN = 0.21, 0.002, 0.03
#: Seconds after which a slow baseline gets no more turns.
PATIENCE = 2.5
_rows = []


def pytest_addoption(parser):
    parser.addoption("--ratios", type=Path, help="also write the table's rows to this JSON file")


@pytest.fixture
def check_every_result():
    """Overrides the tests' check, which would be timed."""


@pytest.fixture
def race(benchmark):
    """race(section, work, ours, {name: (baseline, target or None)}, answer=...).

    `answer` turns our result into what each baseline must return. A baseline that does other
    work, such as one read of the input, is listed in `unchecked`.
    """

    def run(section, work, ours, baselines, answer=lambda result: result, unchecked=()):
        expected, slowest = answer(ours()), 0
        for name, (baseline, _) in baselines.items():
            if name not in unchecked:
                started, found = time.perf_counter(), baseline()
                slowest = max(slowest, time.perf_counter() - started)
                np.testing.assert_allclose(found, expected, rtol=1e-9, err_msg=name)
        once = timeit.timeit(ours, number=1)
        calls = max(1, int(SHORTEST_TURN / once))
        # Quick calls take short turns, so that both sides share the machine's fast spells.
        turn = min(max(10 * max(once, slowest), SHORTEST_TURN), LONGEST_TURN)
        times = {name: [] for name in baselines}

        def baselines_turn():
            for name, (baseline, _) in baselines.items():
                started = time.perf_counter()
                while sum(times[name]) < PATIENCE and time.perf_counter() - started < turn:
                    times[name].append(timeit.timeit(baseline, number=calls) / calls)

        mine = []

        def our_turn():
            started = time.perf_counter()
            while time.perf_counter() - started < turn:
                mine.append(timeit.timeit(ours, number=calls) / calls)

        for _ in range(round(SECONDS / turn)):
            baselines_turn()
            our_turn()
        benchmark.group = section
        benchmark.pedantic(ours, rounds=3, iterations=calls)
        for name, (_, target) in baselines.items():
            row = {"section": section, "work": work, "baseline": name, "target": target}
            _rows.append(row | {"ours": min(mine), "theirs": min(times[name])})
            benchmark.extra_info[name] = min(times[name]) / min(mine)

    return run


def pytest_terminal_summary(terminalreporter, config):
    for section in dict.fromkeys(row["section"] for row in _rows):
        terminalreporter.section(section)
        rows = [row for row in _rows if row["section"] == section]
        terminalreporter.line(ratio_table(rows, with_targets=True))
    if path := config.getoption("--ratios", None):
        path.write_text(json.dumps(_rows))
