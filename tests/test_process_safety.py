"""The package inside someone else's process: threads, forks, signals, memory and imports."""

import gc
import os
import pickle
import subprocess
import sys
import sysconfig
import textwrap
import threading
import tracemalloc
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
import pytest

import erm_fast as ef
from erm_fast import _kernels
from erm_fast._utils import threads
from tests.helpers import assert_same
from tests.saved import catalogue

linux = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's process controls")
#: Sanitizers reserve terabytes of address space, and emulators cannot start a Python.
native = pytest.mark.skipif(bool(os.environ.get("ERM_FAST_INSTRUMENTED")), reason="instrumented")

SAMPLE = """
import numpy as np, erm_fast as ef
rng = np.random.default_rng(0)
x = rng.normal(size=2_000_000)
y = x + rng.normal(size=len(x)) > 0
"""


def python(*code, arguments=("-c",), **environment):
    source = ["\n".join(map(textwrap.dedent, code))] if code else []
    done = subprocess.run(
        [sys.executable, *arguments, *source],
        capture_output=True,
        text=True,
        timeout=120,
        env=os.environ | environment,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@native
def test_importing_changes_nothing():
    code = """
    import sys, threading, numpy as np
    def state():
        tiny = np.float64(5e-324)
        return np.geterr(), threading.active_count(), tiny * 2, tiny + 1, np.longdouble(1) / 3
    before = state()
    import erm_fast
    heavy = {"scipy", "pandas", "sklearn", "matplotlib", "dask", "polars", "pyarrow"}
    print(state() == before, heavy & set(sys.modules))
    """
    assert python(code) == "True set()"


@native
def test_a_first_certificate_imports_little():
    code = """
    import sys, erm_fast
    erm_fast.fit_threshold(range(200), [0] * 90 + [1, 0] * 10 + [1] * 90).certificate()
    print({"scipy.optimize", "scipy.stats", "scipy.linalg"} & set(sys.modules))
    """
    assert python(code) == "set()"


@native
def test_the_demo_fits_one_screen():
    lines = python(arguments=("-m", "erm_fast")).splitlines()
    assert len(lines) <= 24
    assert max(map(len, lines)) <= 80
    for heading in ("Rule", "Training error", "Certificate", "True risk", "Time"):
        assert any(line.startswith(heading) for line in lines)


@native
@pytest.mark.parametrize(("module", "package"), [("plot", "matplotlib"), ("estimators", "sklearn")])
def test_a_missing_extra_says_how_to_install_it(module, package):
    code = f"""
    import sys, erm_fast
    sys.modules["{package}"] = None
    try:
        erm_fast.{module}
    except ImportError as error:
        print(error)
    """
    assert "pip install" in python(code)


def test_many_callers_share_one_pool():
    rng = np.random.default_rng(0)
    samples = [(rng.normal(size=700_000), rng.random(700_000) < 0.5) for _ in range(8)]
    memorizer = ef.fit_memorizer(*samples[0])

    def work(sample):
        return ef.fit_threshold(*sample), memorizer.contains(sample[0]).sum()

    with ThreadPoolExecutor(8) as callers:
        assert list(callers.map(work, samples * 2)) == list(map(work, samples * 2))
    ours = [thread for thread in threading.enumerate() if thread.name.startswith("erm_fast")]
    assert len(ours) <= max(threads._cores() - 1, 1)


@native
@pytest.mark.skipif(not sysconfig.get_config_var("Py_GIL_DISABLED"), reason="not free-threaded")
def test_the_gil_stays_off():
    code = "import sys; ef.fit_threshold(x, y).certificate(); print(sys._is_gil_enabled())"
    assert python(SAMPLE, code) == "False"


def at_once(work, callers=4):
    """What each of several threads gets from `work`, when they start together."""
    start = threading.Barrier(callers)

    def call(_):
        start.wait()
        return work()

    with ThreadPoolExecutor(callers) as pool:
        return list(pool.map(call, range(callers)))


@pytest.mark.unchecked_results
def test_concurrent_calls_give_every_kind_of_result_unchanged():
    found = at_once(catalogue.results)
    for name, expected in catalogue.results().items():
        for results in found:
            assert_same(results[name], expected)


@pytest.mark.unchecked_results
def test_threads_can_share_a_result():
    def use(result):
        try:
            predicted = result.predict(catalogue.X).tolist() if hasattr(result, "predict") else None
        except (ValueError, TypeError) as refusal:
            predicted = str(refusal)
        return predicted, repr(result), result.to_dict()

    shared = catalogue.results().values()
    assert at_once(lambda: [*map(use, shared)]) == [[*map(use, catalogue.results().values())]] * 4


def test_threads_can_meet_new_dtypes_and_share_strings():
    times = [np.arange(3).astype(f"m8[{count}ms]") for count in range(1000, 3000)]
    strings = np.array([("ill", "well", "".join("ill"), None)[i % 4] for i in range(4000)], object)

    def work():
        keys = [_kernels.to_keys(column).tolist() for column in times]
        return keys, [_kernels.code_object_strings(strings, None)[0].tolist() for _ in range(50)]

    assert at_once(work) == [([[0, 1, 2]] * len(times), [[0, 1, 0, -1] * 1000] * 50)] * 4


@native
def test_the_pool_does_not_keep_its_first_callers_settings():
    code = """
    import threading, numpy as np
    from erm_fast._utils import threads
    meeting = threading.Barrier(2)
    def job():
        meeting.wait()
        return np.geterr()["divide"]
    with np.errstate(divide="raise"):
        threads.run([job, job], 2)
    print(*threads.run([job, job], 2))
    """
    assert python(code) == "warn warn"


@linux
@native
def test_after_fork_and_at_exit():
    code = """
    import atexit, os
    fit = ef.fit_threshold(x, y)
    if not os.fork():
        os._exit(int(ef.fit_threshold(x, y) != fit))
    print(os.wait()[1])
    atexit.register(lambda: print(ef.fit_threshold(x, y) == fit))
    """
    assert python(SAMPLE, code).split() == ["0", "True"]


@linux
@native
@pytest.mark.parametrize(
    ("setup", "environment"),
    [
        ("", {"OMP_NUM_THREADS": "1"}),
        ("", {"PYTHON_CPU_COUNT": "1", "OMP_NUM_THREADS": "2"}),
        ("os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])", {}),
    ],
)
def test_the_hosts_thread_limits_are_respected(setup, environment):
    code = "ef.fit_threshold(x, y); print(threading.active_count())"
    assert python("import os, threading", setup, SAMPLE, code, **environment) == "1"


@native
def test_joblib_workers_start_no_threads():
    pytest.importorskip("joblib")
    code = """
    import joblib, threading
    def work():
        fit = ef.fit_threshold(x, y)
        return fit, any(thread.name.startswith("erm_fast") for thread in threading.enumerate())
    found = joblib.Parallel(joblib.cpu_count() + 1)(joblib.delayed(work)() for _ in range(2))
    print(found == [(ef.fit_threshold(x, y), False)] * 2)
    """
    assert python(SAMPLE, code) == "True"


@linux
@native
@pytest.mark.parametrize(
    "endless_call",
    [
        "ef.fit_threshold(many(1.0, 10**13), many(True, 10**13))",
        "ef.fit_thresholds(many(x[:, None], (len(x), 10**6)), y)",
    ],
)
def test_ctrl_c_stops_a_fit_that_would_take_hours(endless_call):
    code = f"""
    import os, signal, threading
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background shell ignores it
    many = np.broadcast_to
    threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
    try:
        {endless_call}
    except KeyboardInterrupt:
        print(ef.fit_threshold(x, y).n)
    """
    assert python(SAMPLE, code) == "2000000"


@native
def test_ctrl_c_while_a_thread_starts_lets_the_process_end():
    code = """
    import threading
    from erm_fast._utils import threads
    start = threading.Thread.start
    def interrupted(thread):
        threading.Thread.start = start
        start(thread)
        raise KeyboardInterrupt
    threading.Thread.start = interrupted
    try:
        threads.run([int, int], 2)
    except KeyboardInterrupt:
        print("stopped")
    """
    assert python(code) == "stopped"


@native
def test_a_thresholds_type_does_not_depend_on_earlier_calls():
    code = """
    import numpy as np, erm_fast as ef
    fits = [ef.fit_threshold(np.array([1, 2], kind), [0, 1]) for kind in ("Q", "u8")]
    print(type(fits[1].threshold) is np.uint64)
    """
    assert python(code) == "True"


CAPPED = """
import resource, scipy.optimize
pages = int(open("/proc/self/statm").read().split()[0])
cap = pages * resource.getpagesize() + 2**29
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
def many(value, *shape):
    return np.broadcast_to(value, shape)
def outcome(call):
    try:
        call()
    except Exception as error:
        print("MemoryError" if isinstance(error, MemoryError) else "limited" in str(error))
"""


@linux
@native
def test_a_failed_allocation_is_a_memory_error():
    code = """
    for learner in (ef.threshold_curve, ef.segment_path, ef.fit_memorizer):
        outcome(lambda: learner(many(1.0, 2 * 10**8), many(True, 2 * 10**8)))
    print(ef.fit_threshold(x, y).n)
    """
    assert python(SAMPLE, CAPPED, code).split() == ["MemoryError"] * 3 + ["2000000"]


@linux
@native
def test_input_past_a_limit_is_refused_before_any_work():
    code = """
    outcome(lambda: ef.segment_path(x, y, max_cuts=10**8))
    outcome(lambda: ef.fit_segments(x, y, max_cuts=10**30))
    outcome(lambda: ef.fit_grid(x, y, many(0.0, 10**12)))
    outcome(lambda: ef.fit_grid(x, y, range(10**12)))
    outcome(lambda: ef.fit_memorizer(many(1.0, 10**12), many(True, 10**12)))
    outcome(lambda: ef.fit_linear(many(1.0, 10**9, 20), many(1.0, 10**9), loss="squared"))
    outcome(lambda: ef.fit_linear(many(1.0, 10**7, 20), many(1.0, 10**7), loss="hinge"))
    outcome(lambda: ef.fit_linear(many(1.0, 5, 10**8), many(1.0, 5), loss="squared"))
    record = ef.fit_threshold([1], [1]).to_dict()
    record["labels"] = {"dtype": "U500000000", "values": ["a", "b"]}
    del record["checksum"]
    outcome(lambda: ef.from_dict(record | {"checksum": ef._results.record.checksum(record)}))
    """
    assert python(SAMPLE, CAPPED, code).split() == ["True"] * 9


def test_strict_floating_point_settings_do_not_trip_it():
    x, y = np.array([-np.inf, 5e-324, 1e-320, 1e308]), [0, 0, 1, 1]
    with np.errstate(all="raise"):
        fit = ef.fit_threshold(x, y, midpoint=True)
        assert fit.predict(np.array([-1, 0, 1], "f2")).tolist() == [0, 1, 1]
        assert ef.srm(ef.segment_path(x, y, max_cuts=3), delta=1e-280).certificate.upper == 1
        assert ef.select_best(y * 999, [y * 999, y[::-1] * 999]).contenders(1e-280).tolist() == [0]


LEAK_ROUNDS = int(os.environ.get("ERM_FAST_LEAK_ROUNDS", "1500"))


def test_repeated_calls_do_not_leak():
    x, y = np.arange(40.0), np.arange(40) % 3 == 0
    bad, memorizer = np.full(40, np.nan), ef.fit_memorizer(x, y)
    strings = np.where(y, "ill", "well").astype(object)

    def refused():
        try:
            ef.fit_threshold(bad, y)
        except ValueError:
            return

    calls = [
        lambda: ef.fit_threshold(x, y, sample_weight=x),
        lambda: ef.fit_threshold(x, strings, pos_label="ill"),
        lambda: ef.count_errors(y, y),
        lambda: ef.count_threshold_errors(x, y, x),
        lambda: ef.fit_segments(x, y, max_cuts=2),
        lambda: ef.fit_memorizer(x, y),
        lambda: memorizer.predict(x),
        refused,
    ]

    def held_after(rounds):
        for _ in range(rounds):
            for call in calls:
                call()
        gc.collect()
        return tracemalloc.get_traced_memory()[0], *map(sys.getrefcount, (x, y, strings, *strings))

    tracemalloc.start()
    try:
        before, after = held_after(500), held_after(LEAK_ROUNDS)
    finally:
        tracemalloc.stop()
    # One leaked object a round would be at least 32 bytes.
    assert after[0] - before[0] < 16 * LEAK_ROUNDS
    assert after[1:] == before[1:]


def leaking_lines(work, rounds):
    """The lines that keep one more block a round, in each of three spells. Caches level off."""

    def live_blocks(rounds):
        for _ in range(rounds):
            work()
        # Python's cache of attribute look-ups holds on to thousands of names.
        (getattr(sys, "_clear_internal_caches", None) or sys._clear_type_cache)()
        gc.collect()
        snapshot = tracemalloc.take_snapshot()
        snapshot = snapshot.filter_traces([tracemalloc.Filter(False, tracemalloc.__file__)])
        return Counter({line.traceback: line.count for line in snapshot.statistics("lineno")})

    work()
    tracemalloc.start()
    try:
        counts = [live_blocks(rounds) for _ in range(4)]
    finally:
        tracemalloc.stop()
    gains = [after - before for before, after in pairwise(counts)]
    return {str(line) for line in gains[0] if all(gain[line] >= rounds for gain in gains)}


@pytest.mark.unchecked_results
def test_no_kind_of_result_leaks():
    def work():
        for result in catalogue.results().values():
            pickle.loads(pickle.dumps(result))

    assert leaking_lines(work, max(LEAK_ROUNDS // 1000, 3)) == set()


def test_a_leak_of_one_object_a_round_is_found():
    kept = []
    assert len(leaking_lines(lambda: kept.append(object()), 3)) == 1
