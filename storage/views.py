"""The SQL that makes a snapshot's files into views."""

import glob
import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from storage.catalogue import Catalogue, File
from storage.schema import TABLES, TAGGED_TABLES


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def scan(table: str, files: Sequence[File], folder: Path | None) -> str:
    """A SELECT of the table's declared columns from these files; relative paths without a `folder`."""
    columns = TABLES[table].items()
    if not files:
        return "SELECT " + ", ".join(f'NULL::{kind} AS "{name}"' for name, kind in columns) + " WHERE false"
    paths = ", ".join(literal(glob.escape(str(folder / file.name)) if folder else file.name) for file in files)
    schema = ", ".join(f"'{name}': {{name: '{name}', type: '{kind}', default_value: NULL}}" for name, kind in columns)
    return f"SELECT * FROM read_parquet([{paths}], hive_partitioning = false, schema = MAP {{{schema}}})"


def definitions(catalogue: Catalogue, folder: Path | None) -> dict[str, str]:
    """Each view's SELECT, after those that it reads."""
    run = catalogue.settings.get("current_run", "")
    stored = {
        f"_stored_{table}": scan(
            table,
            [file for file in catalogue.files if file.table == table and (table in TAGGED_TABLES or not file.tag)],
            folder,
        )
        for table in TABLES
    }
    current = {f"_current_{t}": scan(t, catalogue.files_of(t, run), folder) for t in ("links", "proposals")}
    return stored | current | {"_current_run": f"SELECT {literal(run)} AS run_id"} | _derived()


def script(views: dict[str, str], *, deferred: bool = False) -> str:
    """Binding a view costs more than most queries on it. DuckDB 2 can defer that until a query reads it."""
    options = " WITH (DEFER_BINDING)" if deferred else ""
    return "".join(f"CREATE OR REPLACE TEMP VIEW {name}{options} AS\n{select};\n\n" for name, select in views.items())


def public() -> list[str]:
    return [name for name in _derived() if not name.startswith("_")]


@cache
def _derived() -> dict[str, str]:
    text = Path(__file__).with_suffix(".sql").read_text(encoding="utf-8")
    return dict(re.findall(r"^CREATE VIEW (\w+) AS\n(.*?);$", text, re.MULTILINE | re.DOTALL))
