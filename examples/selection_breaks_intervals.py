"""An interval for one rule covers a fixed rule, but not the best of 500. The uniform one does."""

import numpy as np

import erm_fast
from erm_fast import bounds, simulate

ROWS, REPEATS, DELTA = 1_000, 100, 0.05


def main() -> dict[str, float]:
    models = simulate.EqualModels(count=500, error=0.2)
    samples = (models.sample(ROWS, seed) for seed in range(REPEATS))
    errors = np.array([erm_fast.count_errors(y, predictions) for predictions, y in samples])
    uniform = bounds.hoeffding_epsilon(ROWS, DELTA, size=models.count)

    def covers(counts: np.ndarray) -> float:
        lower = bounds.binomial_lower(counts, ROWS, DELTA / 2)
        upper = bounds.binomial_upper(counts, ROWS, DELTA / 2)
        return float(np.mean((lower <= models.error) & (models.error <= upper)))

    largest_deviation = abs(errors / ROWS - models.error).max(axis=1)
    coverage = {
        "single-rule interval, fixed rule": covers(errors[:, 0]),
        "single-rule interval, selected rule": covers(errors.min(axis=1)),
        "uniform bound, all rules at once": float(np.mean(largest_deviation <= uniform)),
    }
    print(f"The best model shows {1 - errors.min(axis=1).mean() / ROWS:.1%}; the truth is 80.0%.")
    for name, share in coverage.items():
        print(f"{name:<38}covers {share:.0%}")
    return coverage


if __name__ == "__main__":
    main()
