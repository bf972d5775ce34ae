"""Three ways in which the loss, and not only the class, decides what ERM finds."""

from functools import partial

import numpy as np

import erm_fast
from erm_fast import losses, simulate

least_squares = partial(erm_fast.fit_linear, loss=losses.squared)
least_absolute = partial(erm_fast.fit_linear, loss=losses.absolute)


def main() -> dict[str, float]:
    def true_risk(distribution: simulate.Distribution, learner) -> float:
        return float(simulate.run(distribution, learner, [2_000], repeats=10).true_risk.mean())

    # Separable at 0.5, but with 40% of the labels above 0.7 flipped.
    flipped = simulate.Steps(rates=[0, 1, 0.6], cuts=[0.5, 0.7])
    outliers, ramp = simulate.OutlierLine(), simulate.Ramp(0.1, 0.9)
    x, y = ramp.sample(50_000)
    points = np.linspace(0, 1, 11)
    posterior = least_squares(x, y == 1).predict(points)
    figures = {
        "flipped labels, best error": flipped.bayes_risk,
        "flipped labels, 0-1 loss": true_risk(flipped, erm_fast.fit_threshold),
        "flipped labels, squared loss": true_risk(flipped, least_squares),
        "outliers, best absolute error": outliers.bayes_risk,
        "outliers, absolute loss": true_risk(outliers, least_absolute),
        "outliers, squared loss": true_risk(outliers, least_squares),
        "posterior, largest miss": float(abs(posterior - ramp.posterior(points)).max()),
    }
    for name, figure in figures.items():
        print(f"{name:<32}{figure:.4f}")
    return figures


if __name__ == "__main__":
    main()
