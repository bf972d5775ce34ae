"""The private modules that pickles from version 0.1 name, each mapped to its names' new home."""

import sys

_PUBLIC_IN_0_1 = (
    "_box _certificate _control _counting _curve _cut _finite _fit _grid _linear _memorizer "
    "_segments _selection _srm _stump _threshold"
)
_MOVED = {
    **{f"erm_fast.{name}": "erm_fast" for name in _PUBLIC_IN_0_1.split()},
    "erm_fast._loss": "erm_fast._risk.losses",
    "erm_fast._record": "erm_fast._results.record",
    "erm_fast.bounds._rich": "erm_fast.bounds",
}


def alias_moved_modules() -> None:
    sys.modules.update({old: sys.modules[new] for old, new in _MOVED.items()})
