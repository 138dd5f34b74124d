"""The manual covers the public surface, and its examples run."""

import re
from pathlib import Path

import pytest
import typer.main

import gmsl
from cutline.__main__ import app
from storage import views

ROOT = Path(__file__).parents[1]
PAGES = {path: path.read_text(encoding="utf-8") for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
MANUAL = "\n".join(PAGES.values())


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", MANUAL, re.MULTILINE | re.DOTALL)


def commands(group, prefix="cutline"):
    for name, command in group.commands.items():
        yield from (
            commands(command, f"{prefix} {name}") if hasattr(command, "commands") else [(f"{prefix} {name}", command)]
        )


def row_of(page, start):
    [row] = (line for line in PAGES[ROOT / "docs" / page].splitlines() if re.match(rf"\| `{start}[` ]", line))
    return row


@pytest.mark.parametrize(("name", "command"), list(commands(typer.main.get_command(app))))
def test_each_command_is_documented_with_its_options(name, command):
    options = {option for parameter in command.params for option in parameter.opts if option.startswith("--")}
    assert options - {"--archive", "--verbose"} == set(re.findall(r"--[\w-]+", row_of("commands.md", name)))


@pytest.mark.parametrize("view", views.public())
def test_each_view_is_documented_with_its_columns(generated_original, view):
    columns = generated_original.values(f"SELECT column_name FROM (DESCRIBE {view})")
    assert f"`{', '.join(columns)}`" in row_of("sql.md", view)


def test_each_export_of_gmsl_is_documented():
    assert [name for name in gmsl.__all__ if f"`{name}`" not in MANUAL] == []


def test_the_sql_runs(demo_original):
    queries = blocks("sql") + re.findall(r'cutline sql (?:--\w+ )?"(.+?)"', MANUAL, re.DOTALL)
    assert len(queries) > 10
    for query in queries:
        demo_original("sql", "--", query)


@pytest.mark.slow
def test_the_python_runs(demo, server):
    demo.archive.folder.rename("archive")
    assert len(blocks("python")) >= 2
    for code in blocks("python"):
        exec(code, {})


def test_links_lead_somewhere():
    links = [(path, link) for path, text in PAGES.items() for link in re.findall(r"\]\(([\w./-]+)[)#]", text)]
    assert links and [link for path, link in links if not (path.parent / link).exists()] == []
