"""The commands that ask the archive, its runs and the caption reader."""

import json
import sys
from collections import Counter
from itertools import islice
from pathlib import Path
from typing import Annotated

import duckdb
import typer

from cutline import output
from cutline.app import ArchiveOption, app
from storage import views
from storage.archive import Archive
from storage.errors import CutlineError

RUNS, ARCHIVE = "Runs", "Archive"


@app.command(rich_help_panel=ARCHIVE)
def sql(
    query: str,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON array of objects.")] = False,
    archive: ArchiveOption = None,
) -> None:
    """Query the archive's views with DuckDB.

    Example: `cutline sql "SELECT path, person FROM named_faces WHERE confidence > 0.9"`
    """
    if as_csv and as_json:
        raise CutlineError("--csv and --json are two forms of output. Choose one.")
    store = Archive(archive)
    if not store.exists() and not store.catalogue().files:
        output.note(f"There is no archive at {store.folder} yet, so every view is empty.")
    show = output.result_as_csv if as_csv else output.result_as_json if as_json else output.result_as_table

    def attempt() -> None:
        with store.connect(memory=None) as db:
            if (result := db.sql(query)) is not None:
                show(result)

    try:
        store.read(attempt)
    except duckdb.Error as error:
        if ".parquet" in str(error):
            raise duckdb.IOException(str(error)) from None
        hint = f"\nThe views are {', '.join(views.public())}." if isinstance(error, duckdb.CatalogException) else ""
        raise CutlineError(f"{error}{hint}") from None


@app.command(rich_help_panel=ARCHIVE)
def check(archive: ArchiveOption = None) -> None:
    """Verify every file of the archive, and the references between them.

    Example: `cutline check`
    """
    from storage.check import faults

    store = Archive(archive).require()
    if found := faults(store):
        output.say("\n".join(found))
        raise CutlineError(
            f"{store.folder} is damaged. Restore those files from a backup: a file never changes once written."
        )
    output.say(f"The archive is sound: {len(store.catalogue().files):,} files checked.")


@app.command(rich_help_panel=ARCHIVE)
def parse(archive: ArchiveOption = None) -> None:
    """Read captions from standard input, one a line, and print each one's people as a line of JSON.

    Example: `echo "Ann Weller, left, greets Tom Reyes. (AP Photo/Jo Lund)" | cutline parse`
    """
    from tasks import limits
    from tasks.captions.mentions import known_people
    from tasks.captions.reader import Caption, read_captions
    from tasks.sources.text import clean, decode, lines

    known, captions = known_people(Archive(archive)), enumerate(lines(decode(sys.stdin.buffer.read())), 1)
    while some := list(islice(captions, 256)):
        for number, line in some:
            if len(line.strip()) > limits.CAPTION_CHARACTERS:
                raise CutlineError(
                    f"Line {number} is over the limit of {limits.CAPTION_CHARACTERS:,} characters. "
                    f"Give one caption a line."
                )
        for reading in read_captions([Caption(clean(line) or "") for _, line in some], known):
            people = [{"name": p.name, "pictured": p.pictured, "place": p.place} for p in reading.people]
            print(json.dumps({"people": people, "credit": reading.credit}))


@app.command(rich_help_panel=ARCHIVE)
def reparse(archive: ArchiveOption = None) -> None:
    """Read the stored captions again, as after an upgrade. Faces are not touched.

    Example: `cutline reparse && cutline name`
    """
    from tasks.captions.mentions import reparse

    store = Archive(archive).require()
    with store.job("reparse"):
        read, changed = reparse(store)
    output.say(
        f"{read:,} captions read; {changed:,} now give other mentions." + " The next naming uses them." * bool(changed)
    )


@app.command(rich_help_panel=RUNS)
def runs(archive: ArchiveOption = None) -> None:
    """List the runs. A star marks the current one.

    Example: `cutline runs`
    """
    from tasks.naming.runs import listing

    found = listing(Archive(archive).require())
    output.table(found.column_names, [list(row.values()) for row in found.to_pylist()])


@app.command(rich_help_panel=RUNS)
def diff(a: str, b: str, archive: ArchiveOption = None) -> None:
    """Show which faces two runs name differently, and for whom.

    Example: `cutline diff run-1 run-2`
    """
    from tasks.naming.runs import changes, require

    store = Archive(archive).require()
    changed = changes(store, require(store, a), require(store, b))
    lost, gained = (Counter(changed[side].drop_null().to_pylist()) for side in ("before", "after"))
    output.records(changed[: output.TABLE_ROWS + 1].to_pylist())
    if len(changed):
        print()
        output.records(
            [{"person": p, "lost": lost[p], "gained": gained[p]} for p, _ in (lost + gained).most_common(20)]
        )
    given, taken = changed["before"].null_count, changed["after"].null_count
    output.say(
        f"\n{len(changed):,} faces changed: {given:,} named, {taken:,} unnamed, "
        f"{len(changed) - given - taken:,} renamed."
    )


@app.command(rich_help_panel=RUNS)
def use(run: str, archive: ArchiveOption = None) -> None:
    """Make a run the current one. It is kept, and later nights take its settings.

    Example: `cutline use run-1`
    """
    from tasks.naming import runs

    store = Archive(archive).require()
    runs.use(store, run)
    output.say(f"{run} is the current run: {runs.summary(store)}")


@app.command(rich_help_panel=RUNS)
def evaluate(
    truth: Annotated[
        Path | None, typer.Argument(help="Columns image, x, y, w, h and name. Else editors' decisions.")
    ] = None,
    run: Annotated[list[str] | None, typer.Option(help="A run to score. Else all of them.")] = None,
    plot: Annotated[Path, typer.Option(metavar="FILE", help="Where to draw the curves.")] = Path(
        "precision-recall.png"
    ),
    archive: ArchiveOption = None,
) -> None:
    """Score runs against a truth file or editors' decisions, and draw their precision-recall curves.

    Example: `cutline evaluate truth.csv`
    """
    from tasks.naming import evaluate, runs

    store = Archive(archive).require()
    ids = [runs.require(store, run_id) for run_id in run or store.values("SELECT run_id FROM runs ORDER BY created_at")]
    if not ids:
        raise CutlineError("There is no run to score. Make one with `cutline name`.")
    if truth:
        faces = evaluate.read_truth(store, truth)
        scores = {run_id: evaluate.against_truth(store, run_id, faces) for run_id in ids}
        output.records([{"run": run_id} | score.figures() for run_id, score in scores.items()])
    else:
        rows, scores = [], {}
        for run_id, known in ((run_id, known) for run_id in ids for known in (False, True)):
            count, score = evaluate.against_decisions(store, run_id, known=known)
            if count:
                scores[run_id + ", known" * known] = score
                figures = dict(islice(score.figures().items(), 3))
                rows.append({"run": run_id, "decisions": count, "known to the run": "yes" if known else "no"} | figures)
        if not rows:
            raise CutlineError("Editors have decided on no face yet. Give a truth file, or use `cutline review`.")
        output.records(rows)
    evaluate.draw_curves(scores, plot)
    output.note(f"Precision-recall curves: {plot}")
