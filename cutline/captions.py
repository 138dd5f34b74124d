"""The caption reader's commands."""

import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from cutline import output
from cutline.app import ArchiveOption, app
from storage.archive import Archive
from storage.errors import CutlineError, Refused

PANEL = "Captions"


@app.command(rich_help_panel=PANEL)
def parse(archive: ArchiveOption = None) -> None:
    """Read captions from standard input, one a line, and print each one's people as a line of JSON.

    Example: `echo "Ann Weller, left, greets Tom Reyes. (AP Photo/Jo Lund)" | cutline parse`
    """
    from tasks import limits
    from tasks.captions.credit import credit_of
    from tasks.captions.mentions import ReaderContext, check_names, read_caption
    from tasks.sources.text import clean, decode, lines

    captions = [clean(line) or "" for line in lines(decode(sys.stdin.buffer.read()))]
    for number, caption in enumerate(captions, 1):
        if len(caption) > limits.CAPTION_CHARACTERS:
            limit = f"{limits.CAPTION_CHARACTERS:,} characters"
            raise CutlineError(f"Line {number} is over the limit of {limit}. Give one caption a line.")
    reader_context = ReaderContext.of(Archive(archive))
    for number, caption in enumerate(captions, 1):
        mentions = read_caption(caption, reader_context)
        try:
            check_names([mention.mention for mention in mentions])
        except Refused as error:
            raise CutlineError(f"Line {number} is refused, as {error}.") from None
        people = []
        for mention in mentions:
            row = {name: value for name in ("row", "place_in_row") if (value := asdict(mention)[name]) is not None}
            people.append({"name": mention.mention, "pictured": mention.pictured, "place": mention.place} | row)
        print(json.dumps({"people": people, "credit": credit_of(caption)}))


@app.command(rich_help_panel=PANEL)
def reparse(archive: ArchiveOption = None) -> None:
    """Read the stored captions again, for example after adding a list of known names. Faces are not touched.

    Example: `cutline reparse && cutline name`
    """
    store = Archive(archive).require()
    with store.job("reparse"):
        from storage.subjects import photo_batches
        from tasks.captions.mentions import ReaderContext
        from tasks.captions.reread import differs, outdated, reread_batch
        from tasks.progress import progress

        reader_context, changed = ReaderContext.of(store), 0
        to_read = outdated(store, reader_context.reader.id, also_its_own=True)
        with progress("Reading captions", to_read.total) as advance:
            for deliveries in to_read.each:
                batch = reread_batch(deliveries, reader_context)
                old = {delivery.path: delivery for delivery in deliveries}
                photo_batches.add(store, batch)
                changed += sum(differs(old[new.path], new) for new in batch.deliveries)
                advance(len(deliveries))
    output.say(
        f"{to_read.total:,} captions read; {changed:,} now give other mentions."
        + " The next naming uses them." * bool(changed)
    )


@app.command(rich_help_panel=PANEL)
def fit_reader(
    labels: Annotated[list[Path], typer.Argument(metavar="LABELS...", help="Labelled captions, as JSON Lines.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to put the result. Then set CUTLINE_MODELS to it.")],
    fresh: Annotated[bool, typer.Option("--fresh", help="Start from nothing, not from Cutline's own reader.")] = False,
) -> None:
    """Fit the caption reader to labelled captions, for a house style or another language.

    Example: `cutline fit-reader labelled.jsonl --out models/`
    """
    from tasks.captions import reader_version
    from tasks.captions.cues import Cues
    from tasks.captions.encoder import Encoder
    from tasks.captions.fit import encoded, fit_heads
    from tasks.captions.heads import Heads
    from tasks.captions.labels import read_labels
    from tasks.progress import progress

    captions = [caption for path in labels for caption in read_labels(path)]
    if not any(caption.people for caption in captions):
        raise CutlineError(
            "None of these captions names anyone. Give some that do, in the form of docs/own-captions.md."
        )
    out.mkdir(parents=True, exist_ok=True)
    encoder, docs = Encoder(), []
    with progress("Reading captions", len(captions)) as advance:
        for caption in captions:
            docs.append(encoded(caption.caption, encoder))
            advance(1)
    start = None if fresh else Heads.load(reader_version.SHIPPED)
    fit_heads(docs, [caption.people for caption in captions], Cues(reader_version.places()), start).save(
        out / reader_version.HEADS
    )
    output.say(f"{out / reader_version.HEADS} is fitted to {len(captions):,} captions. To use it: CUTLINE_MODELS={out}")
