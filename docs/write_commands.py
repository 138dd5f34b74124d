"""Write docs/commands.md from the commands' own help. `make docs` runs this."""

import inspect
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import typer.main

from cutline.__main__ import app
from cutline.app import PANELS

PAGE = Path(__file__).with_name("commands.md")
INTRODUCTION = """# Commands

<!-- Written by `make docs`. Edit the commands' help, not this page. -->

Look here for every command and option. `cutline COMMAND --help` shows the same.

Results go to standard output, and progress, warnings and errors go to standard error. The exit status is 1 after an
error, and 2 after a misused option. These settings are common to the commands:

| Setting | Meaning |
|---|---|
| `--archive DIR`, or `CUTLINE_ARCHIVE` | The archive's folder, which is `./archive` by default. |
| `--verbose` | Shows Prefect's log, in the commands that run a flow. |
| `--version` | Prints Cutline's version. |
| `CUTLINE_MODELS` | A folder in which to look for [model files](operations.md#models) first. It may be read-only. |
| `PREFECT_API_URL` | The Prefect server on which runs appear. Without it, a job starts a temporary one. |

Only `run`, `ingest`, `schedule` and `demo` create an archive.
"""


def page() -> str:
    panels: dict[str, list[str]] = {title: [] for title in PANELS}
    for name, command in typer.main.get_command(app).commands.items():  # type: ignore[attr-defined]
        panels[command.rich_help_panel] += _sections(f"cutline {name}", command)
    return "\n".join([INTRODUCTION, *(f"## {title}\n\n" + "\n".join(parts) for title, parts in panels.items())])


def _sections(name: str, command: Any) -> Iterator[str]:
    if hasattr(command, "commands"):
        for inner_name, inner in command.commands.items():
            yield from _sections(f"{name} {inner_name}", inner)
        return
    rows = [_row(parameter) for parameter in command.params if parameter.name not in ("archive", "verbose")]
    table = "\n".join(["", "| Argument or option | Meaning |", "|---|---|", *rows, ""]) if rows else ""
    yield f"### {name}\n\n{inspect.cleandoc(command.help)}\n{table}"


def _row(parameter: Any) -> str:
    if parameter.param_type_name == "argument":
        usage = parameter.metavar or parameter.name.upper()
    elif parameter.is_flag:
        usage = ", ".join([*parameter.opts, *parameter.secondary_opts])
    else:
        usage = f"{parameter.opts[0]} {parameter.metavar or parameter.name.upper()}"
    default = f" The default is `{parameter.default}`." if parameter.default else ""
    cell = usage.replace("|", r"\|")
    return f"| `{cell}` | {parameter.help}{default} |"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
