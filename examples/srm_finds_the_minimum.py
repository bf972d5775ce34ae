"""Training error falls with the class, the complexity term rises, and their sum has a minimum."""

import numpy as np

import erm_fast
from erm_fast import simulate


def main() -> dict[str, erm_fast.SRMResult]:
    x, y = simulate.Steps(rates=[0.1, 0.9], cuts=[0.3]).sample(1_000)
    grids = [erm_fast.fit_grid(x, y, np.arange(2**i) / 2**i) for i in range(14)]
    stripes = simulate.Steps(rates=[0.2, 0.8, 0.2, 0.8, 0.2], cuts=[0.2, 0.4, 0.6, 0.8])
    results = {
        "nested grids": erm_fast.srm(grids, method="hoeffding"),
        "segments": erm_fast.srm(erm_fast.segment_path(*stripes.sample(1_000), max_cuts=16)),
    }
    for name, result in results.items():
        print(f"{name}:\n{result}\n")
    return results


if __name__ == "__main__":
    main()
