"""The `cutline` command."""

import os
import sys

import duckdb

from cutline import captions, desk, export, features, jobs, queries, runs  # noqa: F401 (they register commands)
from cutline.app import app
from cutline.output import complain
from storage.errors import CutlineError


def main() -> None:
    try:
        app(prog_name="cutline")
    except BrokenPipeError:  # as when the output goes to `head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except CutlineError as error:
        sys.exit(complain(str(error)))
    except OSError as error:
        sys.exit(complain(f"{error}. Check the path, its permissions and the space on its disk."))
    except (duckdb.IOException, duckdb.InvalidInputException) as error:
        sys.exit(complain(f"{error}\nIf that is a file of the archive, `cutline check` says what is damaged."))


if __name__ == "__main__":
    main()
