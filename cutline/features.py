"""The commands for features made elsewhere."""

from pathlib import Path
from typing import Annotated

import typer

from cutline import output
from cutline.app import ArchiveOption, app
from storage.archive import Archive

features = typer.Typer(
    no_args_is_help=True, help="Use your own face features. Example: `cutline features crops crops/`"
)
app.add_typer(features, name="features", rich_help_panel="Runs")


@features.command()
def crops(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to write them.")], archive: ArchiveOption = None
) -> None:
    """Write each face, aligned, as FACE_ID.png.

    Example: `cutline features crops crops/`
    """
    from storage.subjects import faces
    from tasks.faces.exchange import write_crops
    from tasks.runner import Runner

    store = Archive(archive).require()
    folder.mkdir(parents=True, exist_ok=True)
    written = sum(Runner().in_batches(write_crops, faces.lacking(store, None), folder, label="Cutting out faces"))
    output.say(f"{written:,} of {faces.count(store):,} faces written to {folder}")


@features.command("import")
def import_(
    name: Annotated[str, typer.Argument(help="The name to give to --features later.")],
    file: Annotated[Path, typer.Argument(help="Parquet, with the columns face_id and vector.")],
    archive: ArchiveOption = None,
) -> None:
    """Store vectors that were made elsewhere.

    Example: `cutline features import arcface vectors.parquet`
    """
    from tasks.faces.exchange import import_features

    output.say(import_features(Archive(archive).require(), name, file))
