"""At the stated sample size a rectangle is probably approximately right. A subset is not."""

import erm_fast
from erm_fast import bounds, simulate

EPSILON, DELTA = 0.05, 0.05


def main() -> dict[str, float]:
    truth = simulate.NoisyBox(low=[0.2, 0.1], high=[0.8, 0.7])
    n = bounds.box_sample_size(EPSILON, DELTA, dim=2)
    learners = {"rectangles": erm_fast.fit_box, "all subsets": erm_fast.fit_memorizer}
    failures = {}
    for name, learner in learners.items():
        found = simulate.run(truth, learner, [n], repeats=1_000)
        failures[name] = float((found.true_risk > EPSILON).mean())
        print(f"{name}: with {n} rows, true error above {EPSILON} in {failures[name]:.1%} of runs")
    return failures


if __name__ == "__main__":
    main()
