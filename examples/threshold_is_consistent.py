"""On two Gaussians, the best threshold's true risk tends to the best in its class."""

import erm_fast
from erm_fast import simulate


def main() -> simulate.Experiment:
    sizes = [10, 30, 100, 300, 1_000, 3_000, 10_000, 30_000]
    found = simulate.run(simulate.TwoGaussians(), erm_fast.fit_threshold, sizes, repeats=100)
    print(found)
    return found


if __name__ == "__main__":
    main()
