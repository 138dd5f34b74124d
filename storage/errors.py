"""The errors that users read."""


class CutlineError(Exception):
    """A fault that the user can mend. Its message names the cause and the remedy."""


class Refused(CutlineError):
    """One input cannot be used. It is recorded in `rejects`, and the rest goes on."""


def is_interruption(error: BaseException) -> bool:
    """DuckDB turns Ctrl-C into an error of its own."""
    return isinstance(error, KeyboardInterrupt) or str(error).endswith(("Query interrupted", "Interrupted!"))
