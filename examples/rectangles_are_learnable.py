"""At the stated sample size a rectangle is probably approximately right. A subset is not.

Under noise the tightest rectangle fails, and the one of fewest errors still succeeds.
"""

from functools import partial

import erm_fast
from erm_fast import bounds, simulate

EPSILON, DELTA = 0.05, 0.05
LOW, HIGH = [0.2, 0.1], [0.8, 0.7]
NOISE, NOISY_ROWS = 0.1, 1_000


def main() -> dict[str, float]:
    clean, noisy = simulate.NoisyBox(LOW, HIGH), simulate.NoisyBox(LOW, HIGH, NOISE)
    n, tightest = (
        bounds.box_sample_size(EPSILON, DELTA, dim=2),
        partial(erm_fast.fit_box, tightest=True),
    )
    experiments = {
        "rectangles": simulate.run(clean, tightest, [n], repeats=1_000),
        "all subsets": simulate.run(clean, erm_fast.fit_memorizer, [n], repeats=1_000),
        "tightest, with noise": simulate.run(noisy, tightest, [NOISY_ROWS]),
        "fewest errors, with noise": simulate.run(noisy, erm_fast.fit_box, [NOISY_ROWS]),
    }
    failures = {}
    for name, found in experiments.items():
        failures[name] = float((found.true_risk > found.bayes_risk + EPSILON).mean())
        print(
            f"{name}: with {found.sizes[0]:,} rows, a mean true error of "
            f"{found.true_risk.mean():.3f}, and over {EPSILON} above the best in "
            f"{failures[name]:.1%} of runs"
        )
    return failures


if __name__ == "__main__":
    main()
