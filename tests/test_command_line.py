"""Output forms, errors and start-up."""

import csv
import io
import subprocess
import sys
from importlib.metadata import version

import pytest
import studio
from processes import default_sigint

HEAVY = {"prefect", "spacy", "cv2", "sklearn"}
AWKWARD = "=SUM(1) \"x\", it's'); DROP VIEW photos; --\n\x1b[2J[bold]é"


@pytest.mark.slow
@pytest.mark.parametrize("command", [["--help"], ["sql", "FROM named_faces"], ["runs"], ["check"], ["use", "run-1"]])
def test_commands_that_run_no_flow_import_nothing_heavy(generated, command):
    python = [sys.executable, "-X", "importtime", "-m", "cutline", "--archive", generated.archive.folder]
    imports = subprocess.run([*python, *command], capture_output=True, text=True, check=True).stderr
    packages = {line.rpartition("| ")[2].strip() for line in imports.splitlines()}
    assert "duckdb" in packages and not HEAVY & packages


def test_text_stays_text_in_each_form_of_output(cutline):
    query = f"SELECT $${AWKWARD}$$ AS caption, -1.5 AS number, NULL AS nothing"
    assert cutline.rows(query) == [{"caption": AWKWARD, "number": -1.5, "nothing": None}]
    assert list(csv.reader(io.StringIO(cutline("sql", "--csv", query).out)))[1] == [f"'{AWKWARD}", "-1.5", ""]
    table = cutline("sql", query).out
    assert "\x1b" not in table and "[bold]é" in table


def test_quotes_in_paths_and_names_change_no_query(cutline):
    name = "Ann O'Weller') --"
    cutline("run", studio.sheet("it's {a}.csv", "image names", (studio.photo("it's {b}/o'[1].jpg", 1), name)))
    assert cutline.values("SELECT person FROM named_faces") == [name]
    assert "is erased" in cutline("forget", name, "--yes").out


def test_results_are_utf_8_in_any_locale(monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    command = [sys.executable, "-m", "cutline", "sql", "--csv", "SELECT chr(233) AS name"]
    assert subprocess.run(command, capture_output=True).stdout.decode() == "name\né\n"


def test_json_is_always_valid(cutline):
    assert cutline.rows("SELECT 'nan'::DOUBLE AS a, 'NaN' AS b") == [{"a": None, "b": "NaN"}]
    assert cutline.rows("FROM photos") == []


def test_long_results_are_whole_in_csv_and_cut_in_a_table(cutline):
    assert len(cutline("sql", "--csv", "FROM range(5000)").out.splitlines()) == 5001
    assert "first 1,000 rows" in cutline("sql", "FROM range(5000)").err


@pytest.mark.parametrize("query", ["SHOW TABLES", "DESCRIBE people", "EXPLAIN SELECT person FROM people"])
def test_statements_about_the_views(generated, query):
    assert generated("sql", query).out.count("\n") > 2


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (["sql", "FROM nonesuch"], "The views are"),
        (["sql", "SELEC"], "syntax error"),
        (["name"], "There is no archive"),
        (["ingest"], "Give a folder"),
        (["ingest", ".", "--column", "bild"], "--column image=bild"),
        (["ingest", "gone"], "does not exist"),
        (["schedule", ".", "--cron", "nightly"], "not a cron schedule"),
    ],
)
def test_mistakes_get_a_remedy(cutline, command, message):
    assert message in cutline.error(*command)


def test_the_version_is_printed_and_flags_show_no_type(cutline):
    assert cutline("--version").out == f"cutline {version('cutline')}\n"
    assert "bool" not in cutline("--help").out + cutline("export", "xmp", "--help").out


def test_an_interrupt_in_a_finaliser_still_stops_the_command():
    program = """import time, cutline.__main__ as command
class Dropping:
    def __del__(self): raise KeyboardInterrupt
command.app = lambda **_: (Dropping() and None, time.sleep(30))
command.main()"""
    ended = subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=20, preexec_fn=default_sigint)
    assert (ended.returncode, ended.stderr) == (130, b"")
