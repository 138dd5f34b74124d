"""Building SQL: the views over a snapshot's Parquet files, and queries that carry the views which they need."""

import glob
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache, lru_cache
from pathlib import Path

from storage.disk.catalogue import Catalogue, File
from storage.disk.features import DEEP
from storage.disk.schema import COLUMN_NAMES_IN_FILES, RESULTS, TABLES, TAGGED_TABLES, columns

# The .sql files of this folder. A view reads only those before it, and the `_stored_` and `_current_` views that
# `stored` makes. A view whose name begins with an underscore is internal.
_SUBJECTS = ("files", "use_status", "decisions", "faces", "mentions", "names", "review", "runs")

# DuckDB takes a path as a pattern, so the macro puts a pattern's special characters in brackets.
_PREAMBLE = r"""-- Generated at each commit. Run it from this folder, or after SET VARIABLE cutline_archive = 'FOLDER'.

CREATE OR REPLACE TEMP MACRO _in_archive(name) AS
concat(regexp_replace(getvariable('cutline_archive')::VARCHAR, '[\[*?]', '[\0]', 'g') || '/', name);

"""


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def path_literal(path: Path) -> str:
    return literal(glob.escape(str(path)))


def scan(table: str, files: Sequence[File], folder: Path | None) -> str:
    """Return a SELECT of the table's columns from these files. Without a `folder`, the paths suit views.sql."""
    declared = columns(table).items()
    if not files:
        return "SELECT " + ", ".join(f'NULL::{kind} AS "{name}"' for name, kind in declared) + " WHERE false"
    paths = ", ".join(path_literal(folder / f.name) if folder else f"_in_archive({literal(f.name)})" for f in files)
    schema = ", ".join(
        f"'{COLUMN_NAMES_IN_FILES.get(name, name)}': {{name: '{name}', type: '{kind}', default_value: NULL}}"
        for name, kind in declared
    )
    return f"SELECT * FROM read_parquet([{paths}], hive_partitioning = false, schema = MAP {{{schema}}})"


def stored(catalogue: Catalogue, folder: Path | None) -> dict[str, str]:
    """Return the views that read Parquet files directly: one for each table, and those of the current run's rows."""
    run = catalogue.settings.current_run or ""
    live = [file for file in catalogue.files if file.table in TAGGED_TABLES or not file.tag]
    found = {f"_stored_{table}": scan(table, [f for f in live if f.table == table], folder) for table in TABLES}
    found["_stored_vectors"] = " UNION ALL ".join(
        f"SELECT *, {literal(kind)} AS features FROM ({scan(kind, catalogue.files_of(kind), folder)})"
        for kind in catalogue.features() or [DEEP]
    )
    runs = catalogue.run_ids() or [""]
    found["_all_proposals"] = "\nUNION ALL ".join(_of_run("proposals", each, catalogue, folder) for each in runs)
    found |= {f"_current_{table}": _of_run(table, run, catalogue, folder) for table in RESULTS}
    return found | {"_current_run": f"SELECT {literal(run)} AS run_id"}


def _of_run(table: str, run_id: str, catalogue: Catalogue, folder: Path | None) -> str:
    """Return a SELECT of a run's rows. A partial run takes each photo's rows from the last layer that named it."""
    layers = catalogue.layers_of(run_id)
    rows, renamed = (
        scan(name, [file for layer in layers for file in catalogue.files_of(name, layer)], folder)
        for name in (table, "renamed")
    )
    if len(layers) > 1:
        last = f"SELECT photo_id, arg_max(run_id, run_id[5:]::INTEGER) AS last FROM ({renamed}) GROUP BY 1"
        rows = f"SELECT r.* FROM ({rows}) r LEFT JOIN ({last}) USING (photo_id) WHERE coalesce(last = run_id, true)"
    return f"SELECT * REPLACE ({literal(run_id)} AS run_id) FROM ({rows})"


@cache
def derived() -> dict[str, str]:
    """Return the SELECT of each view in the .sql files, by name. A view comes after those that it reads."""
    text = "".join(Path(__file__).with_name(f"{subject}.sql").read_text(encoding="utf-8") for subject in _SUBJECTS)
    text = re.sub(r"(?m)^ *--.*\n", "", text)
    return dict(re.findall(r"^CREATE VIEW (\w+) AS\n(.*?);$", text, re.MULTILINE | re.DOTALL))


def public() -> list[str]:
    return [name for name in derived() if not name.startswith("_")]


@lru_cache(512)
def words_in(sql: str) -> frozenset[str]:
    """Return every word that could name a view. An extra one costs nothing, since DuckDB skips an unused WITH."""
    return frozenset(re.findall(r"\w+", sql.lower()))


def sources_of(view: str) -> list[str]:
    """Return the names of the views that this view reads. A view reads only internal ones."""
    return sorted(word for word in words_in(derived()[view]) if word.startswith("_"))


def with_views(query: str, names: Iterable[str], scans: Mapping[str, str], shared: Collection[str]) -> str:
    """Prefix the query with a WITH clause that defines the named views, and the views that those read.

    A view in `scans` is read by the SELECT given there, and any other as its .sql file defines it. With CREATE VIEW,
    DuckDB would plan a view again wherever it is named, which multiplies from level to level. In a WITH clause, the
    `shared` views are computed only once.
    """
    selects: dict[str, str] = {}

    def add(name: str) -> None:
        if name in scans:
            selects[name] = scans[name]
        elif name in derived() and name not in selects:
            for source in sources_of(name):
                add(source)
            selects[name] = derived()[name]

    for name in sorted(names):
        add(name)
    computed = [select for name, select in selects.items() if name not in scans]
    reads = Counter(re.findall(r"\b_\w+", " ".join([query, *computed])))

    def evaluation(name: str) -> str:
        if name in scans or name not in shared:
            return "NOT MATERIALIZED"
        # Left to choose, DuckDB copies a view into each reader if the query has a LIMIT, and then plans for seconds.
        return "MATERIALIZED" if reads[name] > 1 else ""

    clauses = [f"{name} AS {evaluation(name)} (\n{select}\n)" for name, select in selects.items()]
    return "WITH " + ",\n".join(clauses) + f"\nFROM (\n{query}\n)" if selects else query


def script_for_clients(catalogue: Catalogue) -> str:
    """Return the text of the archive's views.sql, which gives any DuckDB client the public views."""
    selects = {name: with_views(derived()[name], sources_of(name), {}, shared=derived()) for name in public()}
    needed = words_in(" ".join(selects.values()))
    tables = {name: select for name, select in stored(catalogue, None).items() if name in needed}
    return _PREAMBLE + "".join(
        f"CREATE OR REPLACE TEMP VIEW {name} AS\n{select};\n\n" for name, select in (tables | selects).items()
    )
