"""No training errors and a true error of 0.8, at every n: ERM over all functions learns nothing."""

from functools import partial

import erm_fast
from erm_fast import simulate


def main() -> simulate.Experiment:
    noise = simulate.Steps(rates=[0.8])
    memorizer = partial(erm_fast.fit_memorizer, default=-1)
    found = simulate.run(noise, memorizer, [10, 100, 1_000, 10_000], repeats=20)
    print(found)
    return found


if __name__ == "__main__":
    main()
