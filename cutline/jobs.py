"""The commands that run flows."""

import contextlib
import gc
import importlib
import os
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer

from cutline import output
from cutline.app import ArchiveOption, Verbose, app
from cutline.night_options import Column, Dask, Embedder, EmbedderInput, NightOptions, with_night_options
from storage.archive import Archive
from storage.disk.features import DEEP
from storage.errors import CutlineError
from tasks import choices
from tasks.choices import Method

PANEL = "Jobs"
READING = "tasks.ingest.read"
Sources = Annotated[list[Path], typer.Argument(metavar="SOURCE...", help="Folders, s3:// prefixes, or manifests.")]
Set = Annotated[list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="A setting of the metric.")]
Wait = Annotated[float, typer.Option(min=0, metavar="MINUTES", help="How long to wait for another job to end.")]
MAX_SCHEDULED_SOURCES = 1000  # since Prefect stores them all with the schedule


@contextlib.contextmanager
def flows_ready(verbose: bool, *imports: str, port: int | None = None) -> Iterator[str]:
    """Provide a Prefect server to run flows on. The modules in `imports` are loaded while it starts."""
    from flows.server import prefect_server

    output.note("Starting Prefect…")
    _prefect_log("INFO" if verbose else "CRITICAL")
    gc.disable()  # importing makes no garbage, and looking for some takes a second
    with prefect_server(port) as url:
        for module in ("flows.nightly", *imports):  # Prefect sets up logging as it is imported
            importlib.import_module(module)
        if READING in imports:
            importlib.import_module("tasks.sources.picture").tune_pillow()
        gc.freeze()
        gc.enable()
        yield url


def _prefect_log(level: str) -> None:
    """Set Prefect's log level in the environment, so that the processes that it starts have it too."""
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", level)


def _checked(sources: Sequence[Path], archive: Archive) -> list[str | Path]:
    """Resolve the sources, and refuse plainly wrong ones before spending seconds on starting Prefect."""
    from tasks.sources.files import resolved
    from tasks.sources.listing import check_source

    archive.catalogue()
    return [check_source(resolved(source)) for source in sources]


def _say_fallbacks(archive: Archive) -> None:
    from tasks.status import fallback_notice

    if notice := fallback_notice(archive):
        output.say(notice)


def _say_the_wire(archive: Archive, since: datetime) -> None:
    from storage.subjects import wire

    if (news := wire.since(archive, since)).stopped or news.corrected or news.waiting:
        output.say(
            f"{len(news.stopped):,} items killed or withheld, {len(news.corrected):,} captions corrected, "
            f'{len(news.waiting):,} for an editor: cutline sql "FROM inbox"'
        )


@app.command(rich_help_panel=PANEL)
def demo(archive: ArchiveOption = None, verbose: Verbose = False) -> None:
    """Compose a small labelled collection, name its faces and score the result.

    Its archive is ./demo-archive unless you name one. Example: `cutline demo`
    """
    from cutline.demo.show import prepare, show

    store = Archive(archive or os.environ.get("CUTLINE_ARCHIVE") or "demo-archive")
    folder = prepare(store)
    _run_night([folder / "manifest.csv"], store, NightOptions(), verbose=verbose)
    show(store, folder)


@app.command(rich_help_panel=PANEL)
@with_night_options
def run(
    sources: Sources,
    night: NightOptions,
    full: Annotated[
        bool, typer.Option("--full", help="Name the whole archive again, not only what has changed.")
    ] = False,
    wait: Wait = 0,
    archive: ArchiveOption = None,
    verbose: Verbose = False,
) -> None:
    """Do one night's work now: ingest new photos, learn a metric if needed, and name the faces.

    Example: `cutline run photos/manifest.csv`
    """
    _run_night(sources, Archive(archive), night, verbose=verbose, full=full, wait=wait)


def _run_night(
    sources: list[Path], store: Archive, options: NightOptions, *, verbose: bool, full: bool = False, wait: float = 0
) -> None:
    from storage.archive import nights

    began = datetime.now(UTC)
    with nights.noting_failure(store):
        paths = _checked(sources, store)
        parameters = options.parameters(store)
        with flows_ready(verbose, READING):
            from flows.nightly import nightly
            from storage.subjects.names import summary

            night = nightly(paths, full=full, wait=wait, **parameters)
    output.say(night.photos)
    _say_the_wire(store, began)
    for done in night.exports:
        output.say(done)
    _say_fallbacks(store)
    output.say(f"{summary(store)} ({night.run_id or 'nothing changed, so no new run'})")


@app.command(rich_help_panel=PANEL)
def ingest(
    sources: Annotated[
        list[Path] | None, typer.Argument(metavar="SOURCE...", help="Folders, s3:// prefixes, or manifests.")
    ] = None,
    column: Column = None,
    embedder: Embedder = None,
    embedder_input: EmbedderInput = None,
    redetect: Annotated[
        bool, typer.Option("--redetect", help="First move all photos to the best available models, or to --embedder.")
    ] = False,
    dask: Dask = None,
    archive: ArchiveOption = None,
    verbose: Verbose = False,
) -> None:
    """Add new and changed photos to the archive, without naming.

    Example: `cutline ingest wire/ export.xlsx --column image=bild`
    """
    if not sources and not redetect:
        raise CutlineError("There is nothing to ingest. Give a folder of photos or a manifest.")
    store = Archive(archive) if sources else Archive(archive).require()
    paths = _checked(sources or [], store)
    began = datetime.now(UTC)
    with flows_ready(verbose, READING):
        from flows.ingest import ingest

        counts = ingest(paths, str(store.folder), column, embedder, redetect, dask, embedder_input)
    output.say(counts if sources else f"{store.catalogue().rows('faces'):,} faces in the archive")
    _say_the_wire(store, began)


@app.command(rich_help_panel=PANEL)
def learn(
    metric: Annotated[
        str,
        typer.Option(
            metavar="KIND", help=f"One of {', '.join([choices.AUTO, *choices.METRICS])}, or your own module:Class."
        ),
    ] = "ldml",
    features: Annotated[
        str, typer.Option(metavar="NAME", help=f"One of {', '.join(choices.FEATURES)}, or imported ones.")
    ] = DEEP,
    settings: Set = None,
    archive: ArchiveOption = None,
    verbose: Verbose = False,
) -> None:
    """Learn a metric (a way to compare faces) from the archive's captions, store it, and print its id.

    Example: `cutline learn --metric gmsl`
    """
    from tasks.learning import registry
    from tasks.naming.settings import resolve_settings

    store = Archive(archive).require()
    try:
        resolve_settings(store, metric=registry.check_kind(metric), features=features, settings=settings, defaults=True)
    except CutlineError as error:
        raise typer.BadParameter(str(error)) from None
    with flows_ready(verbose, "tasks.learning.learn"):
        from flows.learn import learn

        output.say(learn(metric, features, str(store.folder), settings))


@app.command(rich_help_panel=PANEL)
def name(
    method: Annotated[
        Method | None, typer.Option(metavar="em|hungarian", help="How a face is compared with a person.")
    ] = None,
    metric: Annotated[
        str | None,
        typer.Option(metavar="KIND|ID", help="A kind of metric or a class to learn first, or a stored metric's id."),
    ] = None,
    features: Annotated[str | None, typer.Option(metavar="NAME", help="The kind of face features.")] = None,
    priors: Annotated[
        bool | None,
        typer.Option("--priors/--no-priors", help="Whether captions and layout count too. In the paper they do not."),
    ] = None,
    min_confidence: Annotated[
        float | None, typer.Option(min=0, max=1, metavar="P", help="Give no name below this confidence.")
    ] = None,
    defaults: Annotated[
        bool, typer.Option("--defaults", help="Start from Cutline's defaults, not from the current run's settings.")
    ] = False,
    settings: Set = None,
    trial: Annotated[bool, typer.Option("--trial", help="Store the run without making it current.")] = False,
    dask: Dask = None,
    archive: ArchiveOption = None,
    verbose: Verbose = False,
) -> None:
    """Name the faces again in a new run, which becomes the current one, and print its id.

    An option that is left out keeps the current run's value.

    Example: `cutline name --method hungarian --metric gmsl`
    """
    from tasks.naming.settings import differences, resolve_settings

    store = Archive(archive).require()
    before = resolve_settings(store)
    asked = resolve_settings(store, method, metric, features, priors, min_confidence, settings, defaults=defaults)
    with flows_ready(verbose, "tasks.naming.name"):
        from flows.name import name
        from storage.subjects.names import summary

        run_id = name(
            method, metric, features, priors, min_confidence, str(store.folder), settings, trial, defaults, dask
        )
    output.say(differences(before, asked))
    _say_fallbacks(store)
    output.say(f"A trial. To make it current: cutline use {run_id}" if trial else summary(store))
    output.say(run_id)


@app.command(rich_help_panel=PANEL)
def keywords(archive: ArchiveOption = None, verbose: Verbose = False) -> None:
    """Suggest keywords for the photos that have none, from those that have some.

    Example: `cutline keywords`
    """
    store = Archive(archive).require()
    with flows_ready(verbose, "tasks.keywords.suggest"):
        from flows.keywords import keywords

        output.say(f"{keywords(str(store.folder)):,} photos have keywords in the view suggested_keywords")


@app.command(rich_help_panel=PANEL)
@with_night_options
def schedule(
    sources: Sources,
    night: NightOptions,
    cron: Annotated[str, typer.Option(help="When to run, in this machine's time zone.")] = "0 2 * * *",
    port: Annotated[
        int, typer.Option(min=0, max=65535, help="The port of Prefect's server, if none is configured.")
    ] = 4200,
    wait: Wait = choices.WAIT_MINUTES,
    archive: ArchiveOption = None,
    verbose: Verbose = False,
) -> None:
    """Do the work of `cutline run` on a schedule, until stopped.

    Example: `cutline schedule /mnt/wire --cron "30 1 * * *"`
    """
    if len(sources) > MAX_SCHEDULED_SOURCES:
        raise CutlineError(f"A schedule takes at most {MAX_SCHEDULED_SOURCES:,} sources. Give the photos' folder.")
    store = Archive(archive)
    parameters = night.parameters(store) | {"sources": _checked(sources, store), "wait": wait}
    _prefect_log("INFO" if verbose else "WARNING")  # a failed night must show
    from prefect.settings import PREFECT_API_URL

    from flows.schedule import read_cron, serve_nightly, ui_address
    from flows.server import credentials

    when = read_cron(cron)
    is_own_server = not PREFECT_API_URL.value()
    with flows_ready(verbose, port=port) as url:
        print(f"Scheduled for {cron} ({when.timezone}). Prefect's UI: {ui_address(url)}", flush=True)
        if is_own_server:
            print(f"Sign in there with {credentials()}", flush=True)
        serve_nightly(store, when, parameters)
