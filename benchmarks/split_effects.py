"""Prints the guide's table of observed and corrected hazard ratios.

python -m benchmarks.split_effects
"""

import numpy as np

import erm_fast as ef

ROWS, SAMPLES = 200, 1000


def sample(rng, n, ratio):
    """The hazard steps up by `ratio` at the marker's median. About a quarter are censored."""
    x = rng.random(n)
    death, leaving = rng.exponential(1 / ratio ** (x > 0.5)), rng.exponential(2.5, n)
    return x, ef.Survival(np.minimum(death, leaving), death <= leaving)


def table_row(rng, ratio):
    x, y = sample(rng, 200_000, ratio)
    cuts = np.linspace(0.05, 0.95, 37)
    on_new_rows = np.log(ef.fit_splits(x[:, None] >= cuts, y, min_share=0).hazard_ratios)
    reports = [ef.report_split(*sample(rng, ROWS, ratio), repeats=499) for _ in range(SAMPLES)]
    truth = np.interp([report.fit.threshold for report in reports], cuts, on_new_rows)
    found = np.log([(report.effect, report.corrected_effect) for report in reports]).T
    medians = np.exp(np.median(abs(np.vstack([truth, found])), axis=1))
    figures = *medians, *abs(found - truth).mean(axis=1)
    return f"| {ratio:g} | {' | '.join(f'{figure:.2f}' for figure in figures)} |"


if __name__ == "__main__":
    generator = np.random.default_rng(0)
    for true_ratio in 1, 1.5, 2, 3:
        print(table_row(generator, true_ratio))
