"""What each dialect can say exactly, where sqlglot does not know."""

from typing import Literal, NamedTuple

from sqlglot import Dialect as SqlglotDialect

#: NaN fails both tests, whether a database puts it above all numbers or compares it as IEEE does.
_IS_NAN = "NOT (x <= 0 OR x * -1e0 < 0)"
#: The result has the column's type, and only a 32-bit float rounds this number.
_IS_FLOAT32 = "COALESCE(16777217, x) = 16777216"
#: sqlglot writes these languages too.
_NOT_SQL = "dax", "prql", "solr", "tableau"


class Dialect(NamedTuple):
    name: str | None  #: sqlglot's
    #: SQL that tests a column of numbers, x. None if no column can pass.
    is_nan: str | None = _IS_NAN
    is_float32: str | None = _IS_FLOAT32
    #: The finest step of its times, or None if it has no type for them.
    time_unit: Literal["s", "us", "ns"] | None = "s"
    has_zones: bool = False
    has_durations: bool = False
    has_uint64: bool = True
    has_booleans: bool = True  #: as values, which a CASE can give
    #: Whether a number needs an exponent to be read as a double.
    needs_exponent: bool = True
    #: Whether text is by default compared without regard to case, accents or trailing spaces.
    folds_text: bool = False

    def refuse(self, what: str, remedy: str) -> ValueError:
        title = "Standard SQL" if self.name is None else f"The dialect {self.name!r}"
        return ValueError(f"{title} cannot express {what} exactly. {remedy}")


_DIALECTS = {
    dialect.name: dialect
    for dialect in [
        Dialect(None, time_unit="us", has_zones=True, has_uint64=False),
        Dialect(
            "sqlite",
            is_nan=None,
            is_float32=None,
            time_unit=None,
            has_uint64=False,
            needs_exponent=False,
        ),
        Dialect(
            "duckdb", "ISNAN(x)", "TYPEOF(x) = 'FLOAT'", "ns", has_zones=True, has_durations=True
        ),
        Dialect(
            "postgres",
            "x = CAST('NaN' AS DOUBLE PRECISION)",
            "CAST(PG_TYPEOF(x) AS TEXT) = 'real'",
            "us",
            has_zones=True,
            has_durations=True,
            needs_exponent=False,
        ),
        Dialect("bigquery", "IS_NAN(x)", None, "us", has_zones=True, has_uint64=False),
        Dialect("snowflake", is_float32=None, time_unit="us", has_zones=True),
        *(Dialect(n, time_unit="us", has_zones=True) for n in ("databricks", "redshift", "spark")),
        Dialect("mysql", is_nan=None, folds_text=True),
        Dialect("oracle", has_booleans=False),
        Dialect("tsql", is_nan=None, has_booleans=False, folds_text=True),
    ]
}


def read_dialect(name: str | None) -> Dialect:
    if not isinstance(name, str | None):
        raise TypeError(f"dialect must be a name, such as 'postgres', or None; got {name!r}.")
    if name in _DIALECTS:
        return _DIALECTS[name]
    if not name or not name.isalnum() or name in _NOT_SQL or SqlglotDialect.get(name) is None:
        raise ValueError(
            "dialect must be 'duckdb', 'postgres', 'sqlite', another SQL dialect that sqlglot "
            f"knows, or None for standard SQL; got {name!r}."
        )
    return Dialect(name)
