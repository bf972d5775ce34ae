"""What a result gains by describing its rule as regions."""

from collections.abc import Sequence

from erm_fast._inputs.column import Column
from erm_fast._results.rule_model import RuleModel
from erm_fast._results.sql import SqlColumns, write_sql
from erm_fast._utils.types import Array


class AxisParallel:
    """List it before `Fit` or `Classifier` among the bases. `rule_model.py` says how to plug in."""

    def to_sql(self, dialect: str | None = None, *, columns: SqlColumns = None) -> str:
        """One SQL expression that equals `predict`. It needs the extra `[sql]`.

        It is NULL where `predict` would refuse a missing value or an undeclared level. What the
        dialect cannot express exactly is refused.

        Parameters
        ----------
        dialect
            "duckdb", "postgres", "sqlite" or another that sqlglot knows. None is standard SQL.
        columns
            The columns' names in the database, where the fit has none or has others: one name, a
            list for the whole fitted table, or a dict by fitted name or position.

        Examples
        --------
        >>> import erm_fast
        >>> print(erm_fast.fit_threshold([1, 2, 3], [0, 0, 1]).to_sql("sqlite", columns="dose"))
        CASE WHEN `dose` IS NULL THEN NULL WHEN `dose` >= 3 THEN 1 ELSE 0 END
        """
        return write_sql(self._model(), dialect, columns)

    def _model(self) -> RuleModel:
        raise NotImplementedError

    def _apply(self, columns: Sequence[Column]) -> Array:
        return self._model().predict(columns)
