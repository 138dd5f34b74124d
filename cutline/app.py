"""The command line's root, and the options that commands share.

Commands import what they need when they run, so that `--help` and `sql` start at once.
"""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

PANELS = ("Jobs", "Archive", "Picture desk", "Runs", "Captions")  # the headings of the help, in order


class _Commands(TyperGroup):
    """Adjusts Typer's help."""

    def list_commands(self, context: Any) -> list[str]:
        return sorted(self.commands, key=lambda name: PANELS.index(self.commands[name].rich_help_panel))  # type: ignore[attr-defined]

    def parse_args(self, context: Any, arguments: list[str]) -> list[str]:
        _hide_types_of_flags(self, context)
        return super().parse_args(context, arguments)


def _hide_types_of_flags(command: Any, context: Any) -> None:
    """Typer would show `<bool>` beside each flag, as if the flag took a value."""
    for parameter in command.get_params(context):
        if getattr(parameter, "is_flag", False):
            parameter.metavar = " "
    for inner in getattr(command, "commands", {}).values():
        _hide_types_of_flags(inner, context)


app = typer.Typer(
    cls=_Commands,
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode="markdown",
)

ArchiveOption = Annotated[
    Path | None,
    typer.Option("--archive", metavar="DIR", help="The archive's folder. By default CUTLINE_ARCHIVE, or ./archive."),
]
Verbose = Annotated[bool, typer.Option("--verbose", help="Show Prefect's log.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON array of objects.")]
Yes = Annotated[bool, typer.Option("--yes", help="Do not ask for confirmation.")]


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"cutline {version('cutline')}")
        raise typer.Exit


Version = Annotated[bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")]


@app.callback()
def root(
    context: typer.Context, archive: ArchiveOption = None, verbose: Verbose = False, version: Version = False
) -> None:
    """Name the faces in an archive of news photos from their captions alone.

    Try it: `cutline demo`
    """
    context.default_map = _for_each_command(context.command, {"archive": archive, "verbose": verbose})


def _for_each_command(command: object, defaults: dict[str, object]) -> dict[str, object]:
    """Make the options that were given before a command the defaults of every command and subcommand."""
    inner = getattr(command, "commands", {})
    return {name: _for_each_command(each, defaults) for name, each in inner.items()} or defaults
