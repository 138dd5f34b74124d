"""The manual covers the public surface, and its examples run."""

import inspect
import pkgutil
import re
import shlex
from pathlib import Path

import pytest
from conftest import Cutline

import gmsl
from docs import write_commands
from storage import views

ROOT = Path(__file__).parents[1]
PAGES = {path: path.read_text(encoding="utf-8") for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
MANUAL = "\n".join(PAGES.values())


def blocks(language, text=MANUAL):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def row_of(page, name):
    [row] = (
        line
        for line in PAGES[ROOT / "docs" / page].splitlines()
        if line.startswith(f"| `{name}` |") and line.count("|") > 3
    )
    return row


def test_the_tutorial_runs(demo_original):
    demo_original.copy_to("demo-archive")  # which makes `cutline demo` quick
    tutorial = Cutline(Path("archive"))
    for line in "".join(blocks("sh", PAGES[ROOT / "docs/tutorial.md"])).splitlines():
        command, _, target = line.partition(" > ")
        program, *arguments = shlex.split(command)
        assert program == "cutline"
        printed = (Cutline(Path("demo-archive")) if arguments == ["demo"] else tutorial)(*arguments).out
        assert printed.count("\n") > 2 * (arguments[0] == "sql" and not target), line
        if target:
            Path(target).write_text(printed, encoding="utf-8")
    assert tutorial.values("SELECT run_id FROM runs WHERE is_current") == ["run-2"]
    assert (
        len(tutorial.rows("FROM named_faces WHERE origin = 'editor' AND person = 'Ida Brandt'"))
        == len(list(Path("sidecars").rglob("*.xmp")))
        == 1
    )
    assert Path("outbox/00000001.jsonl").read_text(encoding="utf-8").count("\n") > 100


def test_the_command_reference_is_up_to_date():
    assert PAGES[write_commands.PAGE] == write_commands.page(), "run `make docs`"
    assert "| None" not in write_commands.page(), "an argument has no help"


@pytest.mark.parametrize("view", views.public())
def test_each_view_is_documented_with_its_columns(generated_original, view):
    columns = generated_original.values(f"SELECT column_name FROM (DESCRIBE {view})")
    assert f"`{', '.join(columns)}`" in row_of("views.md", view)


@pytest.mark.parametrize("flow", re.findall(r"\| `(flows\.[\w.]+)`", MANUAL))
def test_each_flow_is_documented_with_its_parameters(flow):
    parameters = inspect.signature(pkgutil.resolve_name(flow).fn).parameters
    assert f"`{', '.join(parameters)}`" in row_of("python.md", flow)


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


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.+)", PAGES[page])
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_links_lead_somewhere():
    links = [(page, *link) for page, text in PAGES.items() for link in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", text)]
    assert len(links) > 50
    for page, path, anchor in links:
        target = (page.parent / path).resolve() if path else page
        assert target.exists() and (not anchor or anchor in anchors(target)), (page.name, path, anchor)
