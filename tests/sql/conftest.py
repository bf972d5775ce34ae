"""Runs an expression over a table, in each real database."""

import contextlib
import os
import sqlite3
from decimal import Decimal
from typing import Any, NamedTuple

import pytest

_POSTGRES_TYPES = {
    "bool": "boolean",
    "float": "real",
    "double": "double precision",
    "string": "text",
    "large_string": "text",
    "uint64": "numeric",
    "date32[day]": "date",
}


class Database(NamedTuple):
    engine: str
    dialect: str | None
    connection: Any

    def run(self, sql, table):
        """`table` maps each name to an array or a list. None and masked values are NULL."""
        import pyarrow as pa

        rows = pa.table({name: pa.array(v, from_pandas=False) for name, v in table.items()})
        rows = rows.append_column("row number", pa.array(range(len(rows))))
        if self.engine == "duckdb":
            # DuckDB overflows on the NaT that pandas leaves under a null, and `take` clears it.
            self.connection.register("t", rows.take(rows["row number"]))
        else:
            self._load(rows)
        found = self.connection.execute(f'SELECT {sql} FROM t ORDER BY "row number"')
        # PostgreSQL gives a fraction in standard SQL as a decimal.
        return [float(v) if isinstance(v, Decimal) else v for (v,) in found.fetchall()]

    def _load(self, rows):
        is_sqlite, cursor = self.engine == "sqlite", self.connection.cursor()
        fields = [
            '"{}" {}'.format(f.name.replace('"', '""'), "" if is_sqlite else _type_of(f.type))
            for f in rows.schema
        ]
        cursor.execute("DROP TABLE IF EXISTS t")
        cursor.execute(f"CREATE TEMPORARY TABLE t ({', '.join(fields)})")
        marks = ", ".join(["?" if is_sqlite else "%s"] * len(fields))
        values = zip(*(column.to_pylist() for column in rows.columns), strict=True)
        cursor.executemany(f"INSERT INTO t VALUES ({marks})", list(values))


def _type_of(kind):
    name = str(getattr(kind, "value_type", kind))
    if name.startswith("timestamp"):
        return "timestamptz" if kind.tz else "timestamp"
    return "interval" if name.startswith("duration") else _POSTGRES_TYPES.get(name, "bigint")


def _connect(engine):
    if engine == "sqlite":
        return sqlite3.connect(":memory:")
    if engine == "duckdb":
        connection = pytest.importorskip("duckdb").connect(config={"threads": 1})
    elif address := os.environ.get("ERM_FAST_POSTGRES"):
        import psycopg

        connection = psycopg.connect(address, autocommit=True, options="-c search_path=pg_temp")
    else:
        pytest.skip("ERM_FAST_POSTGRES does not name a PostgreSQL server")
    # No answer may depend on the session's clock.
    connection.execute("SET TIME ZONE 'Asia/Kathmandu'")
    return connection


@pytest.fixture(
    scope="module",
    params=[(e, d) for e in ("sqlite", "duckdb", "postgres") for d in (e, None)],
    ids=lambda pair: pair[0] + "-standard" * (pair[1] is None),
)
def database(request):
    for module in ("sqlglot", "pyarrow", "pandas"):
        pytest.importorskip(module)
    with contextlib.closing(_connect(request.param[0])) as connection:
        yield Database(*request.param, connection)
