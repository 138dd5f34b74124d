"""The commands that hand names and photos to other programs."""

from pathlib import Path
from typing import Annotated

import duckdb
import typer

from cutline import output
from cutline.app import ArchiveOption, Verbose, app
from cutline.jobs import flows_ready
from cutline.night_options import ExportConfidence, Lightroom
from cutline.queries import run_query
from storage.archive import Archive
from storage.errors import CutlineError

export = typer.Typer(
    no_args_is_help=True, help="Hand names and photos to other programs. Example: `cutline export xmp sidecars/`"
)
app.add_typer(export, name="export", rich_help_panel="Picture desk")
Defaults = Annotated[bool, typer.Option("--defaults", help="Reset the options that the folder remembers.")]
TakeOver = Annotated[bool, typer.Option("--take-over", help="Export even though the folder is another archive's.")]


@export.command()
def xmp(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="Where to write. The photos' own folder puts sidecars beside them.")
    ],
    min_confidence: ExportConfidence = None,
    lightroom: Lightroom = None,
    defaults: Defaults = False,
    take_over: TakeOver = False,
    archive: ArchiveOption = None,
    verbose: Verbose = False,
) -> None:
    """Write an XMP sidecar for each photo with names that an editor confirmed.

    Example: `cutline export xmp sidecars/ --min-confidence 0.95`
    """
    store = Archive(archive).require()
    with flows_ready(verbose):
        from flows.export import xmp

        output.say(xmp(str(folder), str(store.folder), min_confidence, lightroom, defaults, take_over))


@export.command()
def changes(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="Where to write. Give each reading program a folder of its own.")
    ],
    min_confidence: ExportConfidence = None,
    defaults: Defaults = False,
    take_over: TakeOver = False,
    archive: ArchiveOption = None,
    verbose: Verbose = False,
) -> None:
    """Write the names that are new, different or gone since the folder's last file, as JSON Lines.

    Example: `cutline export changes outbox/`
    """
    store = Archive(archive).require()
    with flows_ready(verbose):
        from flows.export import changes

        output.say(changes(str(folder), str(store.folder), min_confidence, defaults, take_over))


@export.command()
def photos(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new folder, or a file whose name ends in .zip.")],
    query: Annotated[str, typer.Option(metavar="SQL", help="A query whose result has the column photo_id.")],
    archive: ArchiveOption = None,
) -> None:
    """Copy the photos that a query finds, with sidecars, a spreadsheet and a contact sheet.

    Killed and embargoed photos are left out.

    Example: `cutline export photos picks/ --query "FROM named_faces ORDER BY quality DESC LIMIT 20"`
    """
    from tasks.export.folder import target
    from tasks.export.photos import export_photos

    store = Archive(archive).require()
    output.say(export_photos(store, target(folder), run_query(store, query, _photo_ids) or []))


def _photo_ids(result: duckdb.DuckDBPyRelation) -> list[str]:
    if "photo_id" not in result.columns:
        raise CutlineError(f"The query's result has no column photo_id (found: {', '.join(result.columns)}). Add it.")
    return [photo_id for (photo_id,) in result.select("photo_id::VARCHAR").fetchall() if photo_id]
