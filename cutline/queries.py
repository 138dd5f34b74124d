"""The commands that ask the archive."""

import json
from collections.abc import Callable
from dataclasses import asdict
from typing import Annotated, TypeVar

import duckdb
import typer

from cutline import output
from cutline.app import ArchiveOption, AsJson, app
from storage import views
from storage.archive import Archive
from storage.errors import CutlineError

T = TypeVar("T")
ARCHIVE = "Archive"


@app.command(rich_help_panel=ARCHIVE)
def sql(
    query: Annotated[str, typer.Argument(help="A query in DuckDB's dialect of SQL.")],
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV.")] = False,
    as_json: AsJson = False,
    archive: ArchiveOption = None,
) -> None:
    """Query the archive's views with DuckDB.

    Example: `cutline sql "SELECT path, person FROM named_faces WHERE confidence > 0.9"`
    """
    if as_csv and as_json:
        raise CutlineError("--csv and --json are two forms of output. Choose one.")
    store = Archive(archive)
    if not store.exists() and not store.catalogue().files:
        output.note(f"There is no archive at {store.folder} yet, so every view is empty.")
    show = output.result_as_csv if as_csv else output.result_as_json if as_json else output.result_as_table
    run_query(store, query, show)


def run_query(store: Archive, query: str, use: Callable[[duckdb.DuckDBPyRelation], T]) -> T | None:
    """Run a user's query, and return `use(result)`. A statement that has no result returns None."""

    def attempt() -> T | None:
        # A statement that names no view may be asking which there are.
        with store.connect(query if views.words_in(query) & set(views.public()) else None, memory=None) as db:
            try:
                result = db.sql(query)
                return None if result is None else use(result)
            except duckdb.CatalogException as error:
                raise CutlineError(f"{error}\nThe views are {', '.join(views.public())}.") from None
            except (duckdb.ParserException, duckdb.BinderException) as error:
                raise CutlineError(str(error)) from None

    return store.read(attempt)


@app.command(rich_help_panel=ARCHIVE)
def status(
    within: Annotated[
        float | None, typer.Option(min=0, metavar="HOURS", help="Also fail if no night has ended within this time.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    archive: ArchiveOption = None,
) -> None:
    """Say how the last night went and what waits for an editor. The exit status is 1 if it failed.

    Example: `cutline status --within 36 --json`
    """
    from tasks.status import Status

    found = Status.of(Archive(archive).require(), within)
    if as_json:
        print(json.dumps(asdict(found)))
    else:
        output.say(found)
    raise typer.Exit(1 if found.trouble else 0)


@app.command(rich_help_panel=ARCHIVE)
def check(archive: ArchiveOption = None) -> None:
    """Verify every file of the archive, and the references between them.

    Example: `cutline check`
    """
    from storage.archive.check import faults

    store = Archive(archive).require()
    if found := faults(store):
        output.say("\n".join(found))
        raise CutlineError(
            f"{store.folder} is damaged. Restore those files from a backup: a file never changes once written."
        )
    output.say(f"The archive is sound: {len(store.catalogue().files):,} files checked.")
