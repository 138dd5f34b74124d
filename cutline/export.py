"""The commands that give names to other programs."""

from pathlib import Path
from typing import Annotated

import typer

from cutline import output
from cutline.app import ArchiveOption, Verbose, app
from cutline.jobs import flows_ready
from cutline.night_options import ExportConfidence, Lightroom
from storage.archive import Archive

export = typer.Typer(no_args_is_help=True, help="Write names back. Example: `cutline export xmp sidecars/`")
app.add_typer(export, name="export", rich_help_panel="Picture desk")
Defaults = Annotated[bool, typer.Option("--defaults", help="Drop the options that the folder remembers.")]
TakeOver = Annotated[bool, typer.Option("--take-over", help="Export even though the folder is another archive's.")]


@export.command()
def xmp(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The photos' own folder, or another.")],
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
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="One for each program that reads them.")],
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
