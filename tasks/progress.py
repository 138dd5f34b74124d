"""Progress bars, on standard error."""

import contextlib
import time
from collections.abc import Callable, Iterator

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

LOG_SECONDS = 30


@contextlib.contextmanager
def progress(label: str, total: int) -> Iterator[Callable[[int], None]]:
    """Show a progress bar, and give a function that advances it.

    A log file cannot be redrawn, so it gets a line now and then.
    """
    console = Console(stderr=True)
    columns = (
        TextColumn(label),
        BarColumn(),
        MofNCompleteColumn(),
        TextColumn("{task.fields[rate]}"),
        TimeRemainingColumn(),
    )
    started = logged = time.monotonic()
    with Progress(*columns, console=console, redirect_stdout=False, refresh_per_second=2) as bar:
        line = bar.add_task(label, total=total, rate="")

        def advance(count: int) -> None:
            nonlocal logged
            now, done = time.monotonic(), bar.tasks[0].completed + count
            bar.update(line, completed=done, rate=f"{done / (now - started):.1f}/s")
            if not console.is_terminal and now - logged > LOG_SECONDS:
                console.print(bar.get_renderable())
                logged = now

        yield advance
