"""Chooses and arranges the ratios that the docs show. `pytest benchmarks` prints them all."""

import re
from statistics import median

from . import samples
from .report import duration, speed_up, table

#: Baselines that do another job, and only show what an option, a container or a pass costs.
YARDSTICKS = {
    "one read",
    "np.sort",
    "plain error",
    "the array",
    "count_errors",
    "its fit",
    "`fit_tree` on the same columns",
    "bins(x) and np.bincount",
}
EVERYDAY, REAL_TABLES = "Whole calls at everyday sizes", "Real tables, trees of depth "
#: The other rows on the page, by region: a pattern for the work, and how the page words it.
SHOWN = {
    "thresholds": {
        "weighted threshold, bool": "A threshold with weights, 1e6 rows",
        "threshold_curve$": "{}, 1e6 rows",
        "guaranteed FPR": "A {}",
        "stump, 20 columns, C order": "A {}, 1e6 rows",
        "segment_path": "{}, 1e6 rows",
        "fit_thresholds, .* [CF] order": "{}",
        "F1 for .* C order": "{}",
        "10,000 groups": "{}",
    },
    "kernels": {
        "int8, bool labels": "Counting, {}",
        "strings, pandas strings": "Counting, {}",
        "among 1e[45] keys": "Memorizer: {}",
        "(look up|build) 1e7, random(, bool)?$": "Memorizer: {}",
    },
    "others": {
        "report, 1,000 rows(, Gaussian| in)": "{}",
        "2,000 resamples": "{}",
        "Cuts and adjusted": "{}",
        "fit_split, .* a step": "{}",
        "fit_splits, .* C order": "{}",
        "9,999 shuffles": "{}",
        "^1e5 × 10$": "A tree of depth 2, {}",
        "^pure noise, 1e4 × 10$": "A tree of depth 2, {}",
        "^500 × 2, ": "A box, {}",
    },
}


def contests(rows):
    """Each piece of work, beside the quickest rival that does it too."""
    best = {}
    for row in sorted(rows, key=lambda row: -row["theirs"]):
        if row["baseline"] not in YARDSTICKS:
            best[row["section"], row["work"]] = row
    return [row for row in rows if best.get((row["section"], row["work"])) is row]


def listed(rows):
    lines = [[r["work"], duration(r["ours"]), speed_up(r), r["baseline"]] for r in rows]
    return table(["Work", "Time", "Speed-up", "Over"], lines)


def grid(cells, title, columns):
    """`cells` maps (line, column) to a row."""
    lines = dict.fromkeys(line for line, _ in cells)
    texts = {place: speed_up(row) for place, row in cells.items()}
    body = [[line, *(texts.get((line, column), "") for column in columns)] for line in lines]
    return table([title, *columns], body)


def by_shape(rows):
    sizes = ["100", "1,000", "1e4", "1e5", "1e6", "1e7"]
    found = {
        (row["work"], re.sub(".* n = ", "", row["section"])): row
        for row in rows
        if re.match("Threshold(,| on awkward)", row["section"])
    }
    shapes = [(shape, size) for shape in samples.ORDINARY + samples.AWKWARD for size in sizes]
    cells = {(s, n): found[f"{s}, bool", n] for s, n in shapes if (f"{s}, bool", n) in found}
    return grid(cells, "Scores", sizes)


def everyday(rows):
    cells = {tuple(r["work"].split(", n = ")): r for r in rows if r["section"] == EVERYDAY}
    return grid(cells, "Call", ["100", "1,000", "10,000"])


def real_trees(rows):
    lines = []
    for depth in "234":
        ratios = [r["theirs"] / r["ours"] for r in rows if r["section"] == REAL_TABLES + depth]
        spread = (f"{pick(ratios):.3g}×" for pick in (min, median, max))
        lines.append([depth, len(ratios), *spread])
    return table(["Depth", "Tables", "Least", "Median", "Greatest"], lines)


def matching(rows, patterns):
    for pattern, wording in patterns.items():
        if not (found := [row for row in rows if re.search(pattern, row["work"])]):
            raise LookupError(f"No work matches {pattern!r}.")
        yield from (row | {"work": wording.format(row["work"])} for row in found)


def regions(all_rows):
    """The text of each region of the docs."""
    rows = contests(all_rows)
    in_grids = re.compile(f"Threshold(,| on awkward)|{EVERYDAY}")
    lost = [r for r in rows if r["theirs"] < r["ours"] and not in_grids.match(r["section"])]
    return {
        "headlines": listed(row for row in rows if row["section"] == "Headlines"),
        "shapes": by_shape(rows),
        "everyday": everyday(rows),
        "real_trees": real_trees(rows),
        "lost": listed(row | {"work": f"{row['section']}: {row['work']}"} for row in lost),
        **{name: listed(matching(rows, patterns)) for name, patterns in SHOWN.items()},
    }
