"""What a result gains by describing its rule as regions."""

from collections.abc import Sequence

from erm_fast._inputs.column import Column
from erm_fast._results.rule_model import RuleModel
from erm_fast._utils.types import Array


class AxisParallel:
    """List it before `Fit` or `Classifier` among the bases. `rule_model.py` says how to plug in."""

    def _model(self) -> RuleModel:
        raise NotImplementedError

    def _apply(self, columns: Sequence[Column]) -> Array:
        return self._model().predict(columns)
