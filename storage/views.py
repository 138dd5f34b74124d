"""The SQL that makes a snapshot's files into views."""

import glob
import re
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from pathlib import Path

from storage.catalogue import Catalogue, File
from storage.features import DEEP
from storage.schema import RESULTS, TABLES, TAGGED_TABLES, columns

# For any client. A path is taken as a pattern, so the marks of one are put in brackets.
PREAMBLE = r"""-- Generated at each commit. Run it from this folder, or after SET VARIABLE cutline_archive = 'FOLDER'.

CREATE OR REPLACE TEMP MACRO _in_archive(name) AS
concat(regexp_replace(getvariable('cutline_archive')::VARCHAR, '[\[*?]', '[\0]', 'g') || '/', name);

"""


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def scan(table: str, files: Sequence[File], folder: Path | None) -> str:
    """A SELECT of the table's declared columns from these files; without a `folder`, for after the PREAMBLE."""
    declared = columns(table).items()
    if not files:
        return "SELECT " + ", ".join(f'NULL::{kind} AS "{name}"' for name, kind in declared) + " WHERE false"
    paths = ", ".join(
        literal(glob.escape(f"{folder}/{file.name}")) if folder else f"_in_archive({literal(file.name)})"
        for file in files
    )
    schema = ", ".join(f"'{name}': {{name: '{name}', type: '{kind}', default_value: NULL}}" for name, kind in declared)
    return f"SELECT * FROM read_parquet([{paths}], hive_partitioning = false, schema = MAP {{{schema}}})"


def definitions(catalogue: Catalogue, folder: Path | None) -> dict[str, str]:
    """Each view's SELECT, after those that it reads."""
    run = catalogue.settings.current_run or ""
    stored = {
        f"_stored_{table}": scan(
            table,
            [file for file in catalogue.files if file.table == table and (table in TAGGED_TABLES or not file.tag)],
            folder,
        )
        for table in TABLES
    }
    stored["_stored_vectors"] = " UNION ALL ".join(
        f"SELECT *, {literal(kind)} AS features FROM ({scan(kind, catalogue.files_of(kind), folder)})"
        for kind in catalogue.features() or [DEEP]
    )
    runs = catalogue.run_ids() or [""]
    stored["_all_proposals"] = "\nUNION ALL ".join(_of_run("proposals", each, catalogue, folder) for each in runs)
    current = {f"_current_{table}": _of_run(table, run, catalogue, folder) for table in RESULTS}
    return stored | current | {"_current_run": f"SELECT {literal(run)} AS run_id"} | _derived()


def _of_run(table: str, run_id: str, catalogue: Catalogue, folder: Path | None) -> str:
    """All of a run's rows: for each photo, those of the last of its layers that named it."""
    layers = catalogue.layers_of(run_id)
    rows, renamed = (
        scan(name, [file for layer in layers for file in catalogue.files_of(name, layer)], folder)
        for name in (table, "renamed")
    )
    if len(layers) > 1:
        last = f"SELECT photo_id, arg_max(run_id, run_id[5:]::INTEGER) AS last FROM ({renamed}) GROUP BY 1"
        rows = f"SELECT r.* FROM ({rows}) r LEFT JOIN ({last}) USING (photo_id) WHERE coalesce(last = run_id, true)"
    return f"SELECT * REPLACE ({literal(run_id)} AS run_id) FROM ({rows})"


def script(views: dict[str, str], *, deferred: bool = False) -> str:
    """Binding a view costs more than most queries on it. DuckDB 2 can defer that until a query reads it."""
    options = " WITH (DEFER_BINDING)" if deferred else ""
    return "".join(f"CREATE OR REPLACE TEMP VIEW {name}{options} AS\n{select};\n\n" for name, select in views.items())


def standalone(catalogue: Catalogue, folder: Path | None, wanted: Iterable[str] | None = None) -> dict[str, str]:
    """The `wanted` views, or all, each with the views that it reads written into it. Those of stored tables come too.

    DuckDB plans a view again wherever it is named, which multiplies from floor to floor. A WITH is planned once.
    """
    views = definitions(catalogue, folder) | {name: _with_its_sources(name) for name in _derived()}
    names = set(views if wanted is None else wanted).intersection(views)
    names.update(*(named_in(views[name]) - set(_derived()) for name in names.intersection(_derived())))
    return {name: select for name, select in views.items() if name in names}


def stored_in(query: str) -> str:
    """The names of the stored tables' views that a query reads."""
    return " ".join(named_in(query) - set(_derived()))


@lru_cache(256)
def named_in(query: str) -> frozenset[str]:
    """Every word that could be a view's name."""
    return frozenset(re.findall(r"\w+", query.lower()))


def with_sources(query: str, *, public: bool = True) -> str:
    """The query, with the derived views that it reads, and those that they read, written into it."""
    sources: dict[str, str] = {}
    needed = {name for name in named_in(query) if public or name.startswith("_")}
    for name, select in reversed(_derived().items()):
        if name in needed:
            sources = {name: select} | sources
            needed |= {source for source in named_in(select) if source.startswith("_")}
    ctes = ",\n".join(f"{name} AS (\n{select}\n)" for name, select in sources.items())
    return f"WITH {ctes}\nFROM (\n{query}\n)" if sources else query


@cache
def _with_its_sources(view: str) -> str:
    return with_sources(_derived()[view], public=False)


def public() -> list[str]:
    return [name for name in _derived() if not name.startswith("_")]


@cache
def _derived() -> dict[str, str]:
    text = Path(__file__).with_suffix(".sql").read_text(encoding="utf-8")
    text = re.sub(r"(?m)^ *--.*\n", "", text)
    return dict(re.findall(r"^CREATE VIEW (\w+) AS\n(.*?);$", text, re.MULTILINE | re.DOTALL))
