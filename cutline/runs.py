"""The commands that list, compare, choose and delete runs."""

from collections import Counter
from dataclasses import asdict
from itertools import islice
from pathlib import Path
from typing import Annotated

import typer

from cutline import output
from cutline.app import ArchiveOption, AsJson, app
from storage.archive import Archive
from storage.errors import CutlineError

RUNS = "Runs"
RunId = Annotated[str, typer.Argument(help="A run's id, as `cutline runs` lists it.")]
Plot = Annotated[Path | None, typer.Option(metavar="FILE", help="Also draw a chart, in this PNG, SVG or PDF file.")]


@app.command(rich_help_panel=RUNS)
def runs(as_json: AsJson = False, archive: ArchiveOption = None) -> None:
    """List the runs. A star marks the current one.

    Example: `cutline runs`
    """
    from storage.subjects.runs import listing

    found = listing(Archive(archive).require())
    if as_json:
        public = "run_id created_at method metric_id features priors min_confidence settings nightly is_current names"
        output.records([{name: getattr(run, name) for name in public.split()} for run in found], as_json)
        return
    headers = (" ", "run", "made", "method", "metric", "features", "priors", "min conf.", "names")
    rows = [
        ("*" * r.is_current, r.run_id, f"{r.created_at.astimezone():%Y-%m-%d %H:%M}", r.method, r.metric_id,
         r.features, r.priors, r.min_confidence, r.names)
        for r in found
    ]  # fmt: skip
    output.table(headers, rows)


@app.command(rich_help_panel=RUNS)
def diff(a: RunId, b: RunId, as_json: AsJson = False, archive: ArchiveOption = None) -> None:
    """Show which faces two runs name differently, and for whom.

    Example: `cutline diff run-1 run-2`
    """
    from storage.subjects.runs import by_id, changes

    store = Archive(archive).require()
    changed = changes(store, by_id(store, a).run_id, by_id(store, b).run_id)
    if as_json:
        output.records(changed.to_pylist(), as_json)
        return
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
def use(run: RunId, archive: ArchiveOption = None) -> None:
    """Make a run the current one. It is kept, and later nights take its settings.

    Example: `cutline use run-1`
    """
    from storage.subjects import names, runs

    store = Archive(archive).require()
    runs.use(store, run)
    store.fill_cache()
    output.say(f"{run} is the current run: {names.summary(store)}")


@app.command(rich_help_panel=RUNS)
def evaluate(
    truth: Annotated[
        Path | None, typer.Argument(help="The true faces, in the columns image, x, y, w, h and name.")
    ] = None,
    run: Annotated[list[str] | None, typer.Option(help="A run to score. By default, all runs are scored.")] = None,
    plot: Plot = None,
    as_json: AsJson = False,
    archive: ArchiveOption = None,
) -> None:
    """Score runs against a truth file or, without one, against editors' decisions.

    Example: `cutline evaluate truth.csv`
    """
    from storage.subjects import runs
    from tasks.naming import evaluate

    store = Archive(archive).require()
    ids = [runs.by_id(store, run_id).run_id for run_id in run] if run else [r.run_id for r in runs.listing(store)]
    if not ids:
        raise CutlineError("There is no run to score. Make one with `cutline name`.")
    key = "run_id" if as_json else "run"
    if truth:
        faces = evaluate.read_truth(store, truth)
        scores = {run_id: evaluate.against_truth(store, run_id, faces) for run_id in ids}
        output.records([{key: run_id} | score.figures() for run_id, score in scores.items()], as_json)
    else:
        rows, scores = [], {}
        for run_id, known in ((run_id, known) for run_id in ids for known in (False, True)):
            count, score = evaluate.against_decisions(store, run_id, known=known)
            if count:
                scores[run_id + ", known" * known] = score
                figures = dict(islice(score.figures().items(), 3))
                told = {"known": known} if as_json else {"known to the run": "yes" if known else "no"}
                rows.append({key: run_id, "decisions": count} | told | figures)
        if not rows:
            raise CutlineError("Editors have decided on no face yet. Give a truth file, or use `cutline review`.")
        output.records(rows, as_json)
    if plot:
        evaluate.draw_curves(scores, plot)
        output.note(f"Precision-recall curves: {plot}")


@app.command(rich_help_panel=RUNS)
def compare(
    run: Annotated[
        list[str] | None, typer.Argument(metavar="[RUN...]", help="The runs to rank. By default, all of them.")
    ] = None,
    plot: Plot = None,
    as_json: AsJson = False,
    archive: ArchiveOption = None,
) -> None:
    """Rank runs without a truth file, the best first.

    Example: `cutline compare run-1 run-2`
    """
    from storage.subjects import runs
    from tasks.naming import compare

    store = Archive(archive).require()
    ranked = compare.compare(store, run)
    rows = list(map(asdict, ranked))
    output.records(
        rows if as_json else [row | {"too_close_to": " ".join(row["too_close_to"])} for row in rows], as_json
    )
    if rivals := ranked[0].too_close_to:
        output.note(f"{ranked[0].run_id} leads, but is too close to call against {', '.join(rivals)}.")
    if plot:
        labels = {r.run_id: f"{r.run_id}: {r.method}, {r.metric_id}, {r.features}" for r in runs.listing(store)}
        compare.draw(ranked, labels, plot)
        output.note(f"Chart: {plot}")


@app.command(rich_help_panel=RUNS)
def delete(
    ids: Annotated[list[str], typer.Argument(metavar="ID...", help="The ids of runs or metrics.")],
    archive: ArchiveOption = None,
) -> None:
    """Delete runs or metrics. The current run and its metric cannot be deleted.

    Example: `cutline delete run-4 ldml-2`
    """
    from storage.subjects import metrics, runs

    for one in ids:
        (runs if one.startswith("run-") else metrics).delete(Archive(archive).require(), one)
        output.say(f"{one} is deleted.")
