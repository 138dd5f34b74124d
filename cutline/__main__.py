"""The `cutline` command."""

import io
import os
import sys

import duckdb

from cutline import captions, desk, export, features, jobs, models, queries, runs  # noqa: F401 (they register commands)
from cutline.app import app
from cutline.output import complain
from storage.errors import CutlineError, is_interruption


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # the locale of a cron job may have no accents
    try:
        app(prog_name="cutline")
    except BrokenPipeError:  # as when the output goes to `head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except CutlineError as error:
        sys.exit(complain(str(error)))
    except OSError as error:
        sys.exit(complain(f"{error}. Check the path, its permissions and the space on its disk."))
    except (duckdb.Error, RuntimeError) as error:
        if is_interruption(error):
            sys.exit(130)
        if isinstance(error, RuntimeError):
            raise
        sys.exit(complain(str(error)))


if __name__ == "__main__":
    main()
