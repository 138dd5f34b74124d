"""The commands that ask the archive."""

from typing import Annotated

import duckdb
import typer

from cutline import output
from cutline.app import ArchiveOption, AsJson, app
from storage import views
from storage.archive import Archive
from storage.errors import CutlineError

ARCHIVE = "Archive"


@app.command(rich_help_panel=ARCHIVE)
def sql(
    query: str,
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

    def attempt() -> None:
        # A statement that names no view may be asking which there are.
        with store.connect(query if views.named_in(query) & set(views.public()) else None, memory=None) as db:
            if (result := db.sql(query)) is not None:
                show(result)

    try:
        store.read(attempt)
    except duckdb.Error as error:
        if ".parquet" in str(error):
            raise duckdb.IOException(str(error)) from None
        hint = f"\nThe views are {', '.join(views.public())}." if isinstance(error, duckdb.CatalogException) else ""
        raise CutlineError(f"{error}{hint}") from None


@app.command(rich_help_panel=ARCHIVE)
def check(archive: ArchiveOption = None) -> None:
    """Verify every file of the archive, and the references between them.

    Example: `cutline check`
    """
    from storage.check import faults

    store = Archive(archive).require()
    if found := faults(store):
        output.say("\n".join(found))
        raise CutlineError(
            f"{store.folder} is damaged. Restore those files from a backup: a file never changes once written."
        )
    output.say(f"The archive is sound: {len(store.catalogue().files):,} files checked.")
