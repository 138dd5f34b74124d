"""The command that gathers model files."""

from pathlib import Path
from typing import Annotated

import typer

from cutline import output
from cutline.app import app
from storage.errors import CutlineError

models = typer.Typer(no_args_is_help=True, help="Gather model files. Example: `cutline models fetch models/`")
app.add_typer(models, name="models", rich_help_panel="Jobs")


@models.command()
def fetch(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to put them. Then set CUTLINE_MODELS to it.")],
) -> None:
    """Fill a folder with the models that are otherwise downloaded, for a machine without a network.

    Example: `cutline models fetch models/`
    """
    from tasks.models import ModelUnavailable, copy_to, downloads

    faults = []
    for name, find in downloads().items():
        try:
            output.say(copy_to(folder / name, find()))
        except ModelUnavailable as error:
            faults.append(str(error))
    if faults:
        raise CutlineError("\n".join(dict.fromkeys(faults)))
    output.note(f"Copy {folder} to the other machine, and set CUTLINE_MODELS to it there.")
