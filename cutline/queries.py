"""The commands that ask the archive and its runs."""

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


@app.command(rich_help_panel=RUNS)
def runs(archive: ArchiveOption = None) -> None:
    """List the runs. A star marks the current one.

    Example: `cutline runs`
    """
    from storage.runs import listing

    headers = (" ", "run", "made", "method", "metric", "features", "priors", "min conf.", "names")
    rows = [
        ("*" * r.is_current, r.run_id, f"{r.created_at.astimezone():%Y-%m-%d %H:%M}", r.method, r.metric_id,
         r.features, r.priors, r.min_confidence, r.names)
        for r in listing(Archive(archive).require())
    ]  # fmt: skip
    output.table(headers, rows)


@app.command(rich_help_panel=RUNS)
def diff(a: str, b: str, archive: ArchiveOption = None) -> None:
    """Show which faces two runs name differently, and for whom.

    Example: `cutline diff run-1 run-2`
    """
    from storage.runs import by_id, changes

    store = Archive(archive).require()
    changed = changes(store, by_id(store, a).run_id, by_id(store, b).run_id)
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
    from storage import names, runs

    store = Archive(archive).require()
    runs.use(store, run)
    output.say(f"{run} is the current run: {names.summary(store)}")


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
    from storage import runs
    from tasks.naming import evaluate

    store = Archive(archive).require()
    ids = [runs.by_id(store, run_id).run_id for run_id in run] if run else [r.run_id for r in runs.listing(store)]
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
