"""A rule's model as one SQL expression. sqlglot is imported only when one is asked for."""

from erm_fast._results.rule_model import RuleModel
from erm_fast._results.sql.names import SqlColumns, column_names
from erm_fast._utils.extras import require_extra

__all__ = ["SqlColumns", "column_names", "write_sql"]


def write_sql(model: RuleModel, dialect: str | None, columns: SqlColumns) -> str:
    require_extra("to_sql", module="sqlglot", package="sqlglot", extra="sql")
    from erm_fast._results.sql.case import case_of
    from erm_fast._results.sql.dialects import read_dialect

    target = read_dialect(dialect)
    positions = [variable.position for variable in model.variables]
    names = column_names(model.names or [None] * model.width, positions, columns, dialect)
    return case_of(model, names, target).sql(target.name, copy=False)
