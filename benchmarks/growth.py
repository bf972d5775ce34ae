"""Speed-up and memory against n, and the cost of every function at ten times its usual size."""

import json
import timeit
from functools import partial

import numpy as np

import erm_fast as ef
from erm_fast.bounds import _ladder

from . import baselines, samples
from .report import best_time, duration, peak_memory, size, table


def speed_up(image):
    import matplotlib.pyplot as plt

    sizes, times, memory = [10**power for power in range(2, 9)], [], []
    for n in sizes:
        x, y = samples.sample("Gaussian", n)
        calls = [
            partial(ef.fit_threshold, x, y, n_threads=1),
            partial(ef.fit_threshold, x, y, n_threads=2),
            partial(baselines.argsort_cumsum, x, y),
            partial(baselines.sort_each_class, x, y),
        ]
        assert calls[0]().errors == calls[3]()
        turns = [[best_time(call, 0.1, 1) for call in calls] for _ in range(5 if n < 10**7 else 1)]
        times.append(np.min(turns, axis=0))
        if n >= 10**6:
            peaks = [peak_memory(call) for call in calls[1:]]
            share = f"{size(peaks[0])} ({peaks[0] / x.nbytes:.1%} of x)"
            memory.append([f"{n:,}", share, *map(size, peaks[1:])])
    one, two, usual, best = np.transpose(times)
    figure, ax = plt.subplots(figsize=(7.5, 4.2), layout="constrained")
    for name, theirs, colour in [
        ("argsort + cumsum", usual, "#0072B2"),
        ("sort each class", best, "#D55E00"),
    ]:
        ax.loglog(sizes, theirs / two, "o-", color=colour, label=f"over {name}, two threads")
        ax.loglog(sizes, theirs / one, ".--", color=colour, label=f"over {name}, one thread")
    ax.axhspan(0.1, 1, color="0.92", label="erm_fast is slower")
    ax.set(xlabel="rows", ylabel="speed-up of fit_threshold", ylim=(0.5, None))
    ax.yaxis.set_major_formatter("{x:g}×")
    ax.legend(frameon=False)
    figure.savefig(image, dpi=100)
    return table(["Rows", "Peak memory", "argsort + cumsum", "sort each class"], memory)


def certificates():
    def cold(work):
        for cached in (_ladder.ladder, _ladder.line_offset, _ladder._blocks):
            cached.cache_clear()
        work()

    x, y = samples.sample("Gaussian", 100)
    rows = []
    for name, learner in {
        "threshold": ef.fit_threshold,
        "threshold, costs": partial(ef.fit_threshold, objective=ef.Cost(fp=1, fn=5)),
        "threshold, F1": partial(ef.fit_threshold, objective="f1"),
        "threshold, balanced": partial(ef.fit_threshold, objective="balanced"),
        "32 cuts": partial(ef.fit_segments, max_cuts=32),
        "best of two models": lambda x, y, **options: ef.select_best(y, [x > 0, x > 1], **options),
        "best of two, bounded loss": lambda x, y, **options: ef.select_best(
            y, [x > 0, x > 1], loss=ef.losses.absolute, loss_range=(0, 1), **options
        ),
    }.items():
        # Counts stand in for n = 100, 4,000, 1e6 and 1e10 rows.
        fits = [learner(x, y, sample_weight=np.full(100, k)) for k in (1, 40, 10**4, 10**8)]
        calls = [partial(fit.certificate, weights_are_counts=True) for fit in fits]
        for call in calls:
            call()  # some sizes import SciPy
        first = max(best_time(partial(cold, call), 0) for call in calls)
        rows.append([name, duration(first), duration(max(best_time(call, 0.05) for call in calls))])
    return table(["Certificate", "First, slowest n", "When n and δ repeat"], rows)


def ten_times_usual():
    x, y = samples.sample("Gaussian", 10**7)
    rng = np.random.default_rng(0)
    matrix = rng.normal(size=(10**6, 20))
    target = matrix.sum(axis=1) + 3 * rng.normal(size=10**6)
    wide, grid = rng.normal(size=(1000, 10**4)), np.linspace(-3, 4, 10**6)
    memorizer = ef.fit_memorizer(x[: 10**6], y[: 10**6])
    widest, groups = rng.normal(size=(200, 200_000)), rng.integers(10**5, size=len(x))
    small, times, guesses = slice(100_000), rng.exponential(np.exp(-x / 4)), matrix.T > 0
    survival, bins = ef.Survival(times, y), ef.fit_bins(x, y)
    segments = ef.fit_segments(x[small], y[small], max_cuts=320)
    work = {
        "`segment_path`, 1e7 rows, 320 cuts": lambda: ef.segment_path(x, y, max_cuts=320),
        "`fit_grid`, 1e7 rows, 1e6 thresholds": lambda: ef.fit_grid(x, y, grid),
        "`threshold_curve`, 1e7 rows": lambda: ef.threshold_curve(x, y),
        "precision guarantee, 1e7 rows": lambda: ef.control_threshold(x, y, min_precision=0.9),
        "`control_risk`, 1e7 rows": lambda: ef.control_risk(x, ~y, max_risk=0.1),
        "`report`, 1e7 rows": lambda: ef.report(x, y),
        "`compare_auc`, 1e7 rows": lambda: ef.compare_auc(x, abs(x), y),
        "`evaluate`, 1e7 rows": lambda: ef.evaluate(x, y, threshold=0.5),
        "2,000 resamples of 1e5 rows": lambda: ef.threshold_curve(x[small], y[small]).bootstrap(),
        "`fit_bins`, 1e7 rows": lambda: ef.fit_bins(x, y),
        "`fit_thresholds` and p-values, 200 × 200,000": lambda: ef.fit_thresholds(
            widest, y[:200], objective="youden"
        ).pvalues(),
        "`fit_thresholds`, 1e7 rows in 100,000 groups": lambda: ef.fit_thresholds(
            x, y, groups=groups
        ),
        "`fit_memorizer`, 1e7 keys": lambda: ef.fit_memorizer(x, y),
        "`fit_stump`, 1,000 × 10,000": lambda: ef.fit_stump(wide, y[:1000]),
        "`fit_tree`, 1e6 × 20": lambda: ef.fit_tree(
            matrix, matrix[:, 0] * matrix[:, 1] > target / 9
        ),
        "`fit_tree(depth=3)`, 1e5 × 10, four classes, 10% changed": lambda: ef.fit_tree(
            matrix[small, :10],
            ((matrix[small, :3] > 0).sum(axis=1) + (groups[small] < 10**4)) % 4,
            depth=3,
        ),
        "`fit_box`, 1e6 × 2, 10% flipped": lambda: ef.fit_box(
            matrix[:, :2], (abs(matrix[:, :2]) < 1).all(axis=1) ^ (groups[: 10**6] < 10**4)
        ),
        "`fit_split`, 1e7 survival times": lambda: ef.fit_split(x, survival),
        "`fit_splits` and p-values, 200 × 200,000": lambda: ef.fit_splits(
            widest, x[:200]
        ).pvalues(),
        "`report_split`, 1e5 survival times": lambda: ef.report_split(
            x[small], ef.Survival(times[small], y[small])
        ),
        "`report`, 1e5 rows in 10,000 clusters": lambda: ef.report(
            x[small], y[small], clusters=np.arange(10**5) // 10
        ),
        "`select_best`, 20 × 1e6 in 100,000 clusters": lambda: ef.select_best(
            target > 0, guesses, clusters=groups[: 10**6]
        ),
        "`BinFit.evaluate`, 1e7 rows": lambda: bins.evaluate(x, y),
        "`to_sql`, 320 cuts": lambda: segments.to_sql(columns=["x"]),
        "the tightest box, 1e6 × 20": lambda: ef.fit_box(matrix, target > 0, tightest=True),
        "squared loss, 1e6 × 20": lambda: ef.fit_linear(matrix, target, loss="squared"),
        "logistic loss, 1e6 × 20": lambda: ef.fit_linear(matrix, target > 0, loss="logistic"),
        "absolute loss, 1e5 × 20": lambda: ef.fit_linear(
            matrix[small], target[small], loss="absolute"
        ),
        "hinge loss, 1e5 × 20": lambda: ef.fit_linear(
            matrix[small], target[small] > 0, loss="hinge"
        ),
        "a memorizer of 1e6 keys to JSON and back": lambda: ef.from_dict(
            json.loads(json.dumps(memorizer.to_dict()))
        ),
    }
    rows = [
        [name, duration(timeit.timeit(call, number=1)), size(peak_memory(call))]
        for name, call in work.items()
    ]
    return table(["Work", "Time", "Peak memory"], rows)
