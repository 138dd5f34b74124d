"""Printing: results on standard output, everything else on standard error."""

import csv
import json
import logging
import re
import sys
from collections.abc import Iterable, Sequence
from itertools import chain, islice
from typing import Any

import duckdb

TABLE_ROWS = 1000
# Matches whole strings too, so that a NaN inside one is left alone.
_NOT_JSON = re.compile(r'("(?:[^"\\]+|\\.)*+")|NaN|-?Infinity')
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """Escape control characters, so that a caption or a file's name cannot send commands to the terminal."""
    return _CONTROL.sub(lambda match: " " if match[0] == "\t" else repr(match[0])[1:-1], text)


def say(text: object) -> None:
    print(printable(str(text)))


def note(text: str) -> None:
    print(printable(text), file=sys.stderr)


def complain(text: str) -> int:
    note(f"Error: {text}")
    return 1


class _Warnings(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        note(record.getMessage())


def show_warnings() -> None:
    log = logging.getLogger("cutline")
    log.handlers, log.propagate = [_Warnings()], False


def table(headers: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    shown = list(islice(rows, TABLE_ROWS + 1))
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for n, header in enumerate(headers):
        numeric = all(re.fullmatch(r"-?[\d.]+|None", str(row[n])) for row in shown[:50])
        grid.add_column(Text(printable(header)), justify="right" if numeric and shown else "left", overflow="fold")
    for row in shown[:TABLE_ROWS]:
        grid.add_row(*(Text("" if cell is None else printable(str(cell))) for cell in row))
    Console(width=None if sys.stdout.isatty() else 100_000).print(grid)
    if len(shown) > TABLE_ROWS:
        note(f"Only the first {TABLE_ROWS:,} rows are shown. `cutline sql --csv` gives them all.")


def records(rows: list[dict[str, Any]], as_json: bool = False) -> None:
    if as_json:
        print(json.dumps(rows, default=lambda time: time.isoformat()))
    elif rows:
        table(list(rows[0]), [list(row.values()) for row in rows])


def result_as_table(result: duckdb.DuckDBPyRelation) -> None:
    table(result.columns, _as_text(result.limit(TABLE_ROWS + 1)))


def result_as_csv(result: duckdb.DuckDBPyRelation) -> None:
    numeric = [bool(re.match(r"U?(TINY|SMALL|BIG|HUGE)?INT|FLOAT|DOUBLE|DECIMAL", str(kind))) for kind in result.types]
    rows = _as_text(result)
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(map(_inert, result.columns))
    writer.writerows(
        [cell if number else _inert(cell) for cell, number in zip(row, numeric, strict=True)] for row in rows
    )


def result_as_json(result: duckdb.DuckDBPyRelation) -> None:
    rows = _as_text(result.set_alias("_row").select("to_json(_row)"))
    print("[", end="")
    for n, (row,) in enumerate(rows):
        print(",\n " * bool(n) + _NOT_JSON.sub(lambda match: match[1] or "null", row), end="")
    print("]")


def _as_text(result: duckdb.DuckDBPyRelation) -> Iterable[Sequence[Any]]:
    """Return the rows as text. The first is fetched at once, so a failing query fails before anything is printed."""
    text = result.select(", ".join(f"#{n}::VARCHAR" for n in range(1, len(result.columns) + 1)))
    rows = text.iter_rows()
    return chain(list(islice(rows, 1)), rows)


def _inert(cell: str | None) -> str | None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    return f"'{cell}" if cell and (cell[0] in "\t\r" or cell.lstrip().startswith(("=", "+", "-", "@"))) else cell
