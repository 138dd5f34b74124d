"""Reading each format of manifest as rows of headers and cells."""

import csv
import json
import re
import warnings
import zipfile
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

from storage.errors import CutlineError, Refused
from tasks import limits
from tasks.sources.text import decode, lines

Rows = Iterator[tuple[int, Sequence[Any] | Refused]]  # with the row's number, as its program shows it
Records = Iterator[tuple[int, dict[str, Any] | Refused]]
Likeness = Callable[[Sequence[Any]], int]  # how much a row looks like the header
HEADER_WITHIN = 30  # rows

csv.field_size_limit(limits.MANIFEST_BYTES)


def check_table(path: Path) -> None:
    if path.stat().st_size > limits.MANIFEST_BYTES:
        raise CutlineError(f"{path} is over the limit of {limits.MANIFEST_BYTES >> 20} MB. Split it.")
    if path.suffix.lower() not in READERS:
        raise CutlineError(f"{path} is not a folder, a photo or a manifest. Save a manifest as {', '.join(READERS)}.")


def read_records(path: Path, likeness: Likeness) -> Records:
    check_table(path)
    try:
        yield from READERS[path.suffix.lower()](path, likeness)
    except (ValueError, KeyError, SyntaxError, RecursionError, zipfile.BadZipFile) as error:
        raise CutlineError(f"{path} is not a sound {path.suffix} file ({error}). Export it again.") from None


def _under_header(sheets: Iterable[Callable[[], Rows]], likeness: Likeness) -> Records:
    """Return the rows below the header.

    Of several sheets, or several ways to parse one file, use the one with the likeliest header.
    """
    candidates = [
        ((likeness(cells), -number, sum(map(_filled, cells))), sheet, number, cells)
        for sheet in sheets
        for number, cells in islice(sheet(), HEADER_WITHIN)
        if not isinstance(cells, Refused) and any(map(_filled, cells))
    ]
    if not candidates:
        return
    # With no likely header at all, the fullest row makes the best error message.
    _, sheet, header_number, header = max(candidates, key=lambda c: c[0] if c[0][0] else (0, c[0][2], c[0][1]))
    names = [str(cell).strip() if _filled(cell) else f"column {n}" for n, cell in enumerate(header, 1)]
    names = [name if name not in names[:n] else f"{name} ({n + 1})" for n, name in enumerate(names)]
    yield header_number, dict.fromkeys(names)
    for number, cells in sheet():
        if number <= header_number or cells == header:
            continue
        if not isinstance(cells, Refused) and any(map(_filled, cells[len(names) :])):
            cells = Refused(f"it has {len(cells)} cells under {len(names)} headers: put quotes round its text")
        yield number, cells if isinstance(cells, Refused) else dict(zip(names, cells, strict=False))


def _filled(cell: Any) -> bool:
    return cell is not None and bool(str(cell).strip())


def _delimited(path: Path, likeness: Likeness) -> Records:
    text = decode(path.read_bytes()).rstrip("\x1a")

    def rows(delimiter: str, quoted: bool = True) -> Rows:
        quoting: Any = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
        reader = csv.reader(lines(text), delimiter=delimiter, quoting=quoting, skipinitialspace=True, strict=True)
        while True:
            first = reader.line_num + 1
            try:
                yield first, next(reader)
            except StopIteration:
                return
            except csv.Error:
                where = f"lines {first} to {reader.line_num}" if reader.line_num > first else f"line {first}"
                yield (first, Refused(f"a quote is not closed in {where}: double each quote inside quoted text"))

    # Some programs quote tab-separated text and some never do.
    quoted_tabs = "\t" in text and not any(isinstance(cells, Refused) for _, cells in rows("\t"))
    return _under_header([lambda: rows(","), lambda: rows(";"), lambda: rows("\t", quoted_tabs)], likeness)


def _workbook(path: Path, likeness: Likeness) -> Records:
    import openpyxl
    from openpyxl.utils.escape import unescape

    def value(cell: Any) -> Any:
        if isinstance(cell.value, int) and re.fullmatch("0+", cell.number_format):
            return str(cell.value).zfill(len(cell.number_format))  # an id, shown with its leading zeros
        return unescape(cell.value) if isinstance(cell.value, str) else cell.value

    def rows(sheet: Any) -> Callable[[], Rows]:
        sheet.reset_dimensions()  # some writers state them wrongly
        return lambda: enumerate(([value(cell) for cell in row] for row in sheet.iter_rows()), 1)

    with path.open("rb") as file:
        if sum(member.file_size for member in zipfile.ZipFile(file).infolist()) > 2 * limits.MANIFEST_BYTES:
            raise CutlineError(f"{path} unpacks to over {limits.MANIFEST_BYTES >> 19} MB. Split it or save it as CSV.")
        warnings.filterwarnings("ignore", module="openpyxl")  # its remarks on styles
        book = openpyxl.load_workbook(file, read_only=True, data_only=True)
        yield from _under_header(map(rows, book.worksheets), likeness)


def _json(path: Path, likeness: Likeness) -> Records:
    content = json.loads(decode(path.read_bytes()), parse_int=str, parse_float=str)
    if isinstance(content, dict):  # an envelope round the list, or a single record
        lists = [v for v in content.values() if isinstance(v, list) and v and isinstance(v[0], dict)]
        content = max(lists, key=lambda records: likeness(list(records[0])), default=[content])
    pending = deque(content if isinstance(content, list) else [content])
    return ((number, _record(pending.popleft())) for number in range(1, len(pending) + 1))


def _json_lines(path: Path, likeness: Likeness) -> Records:
    if (text := decode(path.read_bytes())).lstrip().startswith("["):  # one array, saved under the wrong suffix
        yield from _json(path, likeness)
        return
    for number, line in enumerate(lines(text), 1):
        try:
            yield number, _record(json.loads(line.strip() or "{}", parse_int=str, parse_float=str))
        except json.JSONDecodeError as error:
            yield number, Refused(f"it is not JSON ({error.msg}): write one object on each line")


def _record(value: Any) -> dict[str, Any] | Refused:
    return value if isinstance(value, dict) else Refused('it is not an object: write it as {"image": ...}')


def _parquet(path: Path, likeness: Likeness) -> Records:
    with path.open("rb") as file:
        batches = pq.ParquetFile(file).iter_batches(4096)
        yield from enumerate((record for batch in batches for record in batch.to_pylist()), 1)


READERS: dict[str, Callable[[Path, Likeness], Records]] = {
    ".csv": _delimited,
    ".tsv": _delimited,
    ".txt": _delimited,
    ".xlsx": _workbook,
    ".jsonl": _json_lines,
    ".ndjson": _json_lines,
    ".json": _json,
    ".parquet": _parquet,
}
