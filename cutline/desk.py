"""The picture desk's commands."""

import os
import socket
from pathlib import Path
from typing import Annotated
from urllib.parse import urlencode

import typer

from cutline import output
from cutline.app import ArchiveOption, Yes, app
from storage.archive import Archive
from storage.errors import CutlineError

PANEL = "Picture desk"
Editor = Annotated[str | None, typer.Option(metavar="NAME", help="The editor to record. By default, your user name.")]


@app.command(rich_help_panel=PANEL)
def review(
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port to listen on. 0 takes any free port.")] = 8765,
    editor: Annotated[
        str | None, typer.Option(metavar="NAME", help="The editor to record. By default, each browser is asked.")
    ] = None,
    public_url: Annotated[str | None, typer.Option(metavar="URL", help="The address of a sign-in proxy.")] = None,
    editor_header: Annotated[
        str | None, typer.Option(metavar="HEADER", help="The header in which that proxy names the editor.")
    ] = None,
    archive: ArchiveOption = None,
) -> None:
    """Serve the review page on this machine, until stopped.

    Example: `cutline review`
    """
    import uvicorn

    from cutline.review.app import create_app
    from cutline.review.guard import Proxy
    from tasks.secret import secret_for

    store = Archive(archive).require()
    proxy = Proxy.of(public_url, editor_header)
    secret = os.environ.get("CUTLINE_REVIEW_SECRET") or secret_for(f"review {store.folder} {proxy}")
    page = create_app(store, secret, editor, proxy)
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise CutlineError(f"Port {port} cannot be used ({error.strerror}). Choose another with --port.") from None
    address = f"http://127.0.0.1:{listener.getsockname()[1]}/"
    if proxy:
        print(f"Review at {address}\nThe proxy must send this header: Authorization: Bearer {secret}", flush=True)
    else:
        print(f"Review at {address}?{urlencode({'token': secret})}", flush=True)
    uvicorn.Server(uvicorn.Config(page, log_level="warning")).run([listener])


@app.command(rich_help_panel=PANEL)
def decide(
    file: Annotated[Path | None, typer.Argument(help="A table of decisions or aliases, one in each row.")] = None,
    undo: Annotated[int | None, typer.Option(metavar="ACTION", help="Undo this action instead.")] = None,
    editor: Editor = None,
    archive: ArchiveOption = None,
) -> None:
    """Store a file of decisions, aliases or known names, as one action.

    Example: `cutline decide corrections.csv`
    """
    from storage.subjects import decisions
    from tasks.desk.bulk import decide_from

    if file and undo is None:
        count, action_id = decide_from(Archive(archive).require(), file, editor)
        output.say(f"{count:,} decisions stored. To take them back: cutline decide --undo {action_id}")
    elif undo is not None and not file:
        decisions.undo(Archive(archive).require(), undo, editor)
        output.say(f"Action {undo} is undone.")
    else:
        raise CutlineError("Give either a file of decisions or --undo ACTION.")


@app.command(rich_help_panel=PANEL)
def forget(
    names: Annotated[
        list[str], typer.Argument(metavar="PERSON...", help="A name or a person_id, and perhaps their other spellings.")
    ],
    yes: Yes = False,
    archive: ArchiveOption = None,
) -> None:
    """Erase a person's faces and features from the whole archive, for good.

    Example: `cutline forget "Ann Weller"`
    """
    from tasks.desk.forget import forget

    def confirm(what_goes: str) -> None:
        output.say(what_goes)
        _confirm("Erase all this?", yes)

    output.say(forget(Archive(archive).require(), names, confirm))


@app.command(rich_help_panel=PANEL)
def withdraw(
    photo: Annotated[str, typer.Argument(help="A path, a photo_id, or a manifest's or an agency's id.")],
    yes: Yes = False,
    editor: Editor = None,
    archive: ArchiveOption = None,
) -> None:
    """Erase a photo from the archive for good, with its copies. It stays out if it is delivered again.

    Example: `cutline withdraw wire/0412.jpg`
    """
    from storage.subjects import erasure, faces, photos

    store = Archive(archive).require()
    found = photos.find(store, photo)
    count = len(faces.in_photos(store, [found.photo_id]))
    output.say(f"{found.path}, with {count} faces: {found.caption or 'no caption'}")
    _confirm("Withdraw it?", yes)
    erased = erasure.withdraw(store, found.photo_id, editor)
    output.say("It is withdrawn." if erased else "It is withdrawn. A job is running, so the next ingest erases it.")


def _confirm(question: str, yes: bool) -> None:
    try:
        if yes or typer.confirm(f"{question} It cannot be undone.", err=True):
            return
    except typer.Abort:
        output.note("")
    raise CutlineError("Nothing was changed. Answer y, or add --yes.")
