"""The `cutline` command."""

import contextlib
import io
import os
import signal
import sys
import threading
from collections.abc import Iterator
from typing import Any

import duckdb

from cutline import captions, desk, export, features, jobs, models, queries, runs  # noqa: F401 (they register commands)
from cutline.app import app
from cutline.output import complain, show_warnings
from storage.errors import CutlineError, is_interruption


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # the locale of a cron job may have no accents
    show_warnings()
    with _stopping_at_ctrl_c():
        try:
            app(prog_name="cutline")
        except BrokenPipeError:  # as when the output goes to `head`
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        except (CutlineError, duckdb.Error) as error:
            sys.exit(130 if is_interruption(error) else complain(str(error)))
        except OSError as error:
            sys.exit(complain(f"{error}. Check the path, its permissions and the space on its disk."))


@contextlib.contextmanager
def _stopping_at_ctrl_c() -> Iterator[None]:
    """Make Ctrl-C exit quietly, also when Python drops it in a finaliser or a library turns it into an error."""

    def interrupt_again(dropped: Any) -> None:
        if dropped.exc_type is KeyboardInterrupt:
            threading.Timer(0.05, os.kill, [os.getpid(), signal.SIGINT]).start()
        else:
            usual_hook(dropped)

    usual_hook, sys.unraisablehook = sys.unraisablehook, interrupt_again
    try:
        yield
    except BaseException as error:
        if is_interruption(error):
            sys.exit(130)
        raise
    finally:
        sys.unraisablehook = usual_hook


if __name__ == "__main__":
    main()
