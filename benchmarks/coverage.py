"""How often the intervals of a default report hold the truth: python -m benchmarks.coverage

It takes about eight minutes. docs/reporting.md gives its worst figures.
"""

import argparse
from collections import defaultdict
from itertools import product

import numpy as np
from scipy.special import ndtr

import erm_fast as ef
from tests.coverage_grid import MARKERS, Visits, coverage, held, samples


def print_worst(cases):
    by_interval = defaultdict(dict)
    for case, shares in cases:
        for interval, share in shares.items():
            by_interval[interval][case] = share
    for (measure, basis), shares in sorted(by_interval.items(), key=lambda item: item[0][::-1]):
        worst, mean = min(shares, key=shares.get), np.mean(list(shares.values()))
        print(f"{measure:26} {basis:12} mean {mean:6.1%}, worst {shares[worst]:6.1%}: {worst}")


def rows(count):
    for (name, marker), n in product(MARKERS.items(), (50, 200, 1000)):
        reports = (ef.report(x, y) for x, y in samples(marker, n, count))
        yield f"{name}, {n} rows", coverage([held(report, marker) for report in reports])


def clusters(count):
    designs = product((0.2, 0.8), (True, False), (True, False), (20, 60))
    for *design, size in designs:
        visits, outcomes = Visits(1, *design), []
        for x, other, y, ids in samples(visits, size, count, markers=2):
            found = held(ef.report(x, y, clusters=ids, repeats=500), visits.marginal)
            both = ef.compare_auc(x, other, y, direction=">=", clusters=ids, repeats=500)
            found["Difference of areas", "approximate"] = 0 in both.interval()
            found["Test of equal areas", "approximate"] = both.pvalue > 0.05
            outcomes.append(found)
        yield f"{visits}, {size} clusters", coverage(outcomes)


def differences(count):
    shifts = (1, 1), (2, 2), (2, 1), (2.9, 2), (2.9, 0.5)
    for pair, correlation, sizes in product(shifts, (0, 0.8), ((15, 15), (10, 90), (100, 100))):
        rng, y = np.random.default_rng(0), np.repeat([True, False], sizes)
        truth, outcomes = np.subtract(*ndtr(np.divide(pair, 2**0.5))), []
        for _ in range(count):
            noise = rng.multivariate_normal([0, 0], [[1, correlation], [correlation, 1]], len(y))
            both = ef.compare_auc(*(noise + np.outer(y, pair)).T, y, direction=">=")
            if both.standard_error:
                limits = {method: both.interval(method=method) for method in ("newcombe", "delong")}
                outcomes.append({("Difference of areas", m): truth in limits[m] for m in limits})
        yield f"shifts {pair}, correlation {correlation}, classes of {sizes}", coverage(outcomes)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (rows, clusters, differences)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=500, help="in each setting")
    parser.add_argument("--only", choices=parts)
    options = parser.parse_args()
    for name in [options.only] if options.only else parts:
        print(f"\n{name.capitalize()}", flush=True)
        print_worst(parts[name](options.samples))
