"""The command line's root, and the options that commands share.

Commands import what they need when they run, so that `--help` and `sql` start at once.
"""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer(
    add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode="markdown"
)

ArchiveOption = Annotated[
    Path | None,
    typer.Option("--archive", metavar="DIR", help="The archive's folder: else CUTLINE_ARCHIVE, else ./archive."),
]
Verbose = Annotated[bool, typer.Option("--verbose", help="Show Prefect's log.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON array of objects.")]
Yes = Annotated[bool, typer.Option("--yes", help="Do not ask for confirmation.")]


@app.callback()
def root(context: typer.Context, archive: ArchiveOption = None, verbose: Verbose = False) -> None:
    """Name the faces in an archive of news photos from their captions alone.

    Try it: `cutline demo`
    """
    context.default_map = _for_each_command(context.command, {"archive": archive, "verbose": verbose})


def _for_each_command(command: object, defaults: dict[str, object]) -> dict[str, object]:
    """An option that is given before a command is that command's default."""
    inner = getattr(command, "commands", {})
    return {name: _for_each_command(each, defaults) for name, each in inner.items()} or defaults
