"""The errors that users read."""


class CutlineError(Exception):
    """An error that the user can fix. Its message names the cause and the remedy."""


class Refused(CutlineError):
    """One input cannot be used. It is recorded in `rejects`, and the rest goes on."""


def is_interruption(error: BaseException | None) -> bool:
    """Whether Ctrl-C caused this error. DuckDB and other libraries turn an interrupt into errors of their own."""
    if not isinstance(error, BaseException):
        return False
    is_direct = isinstance(error, KeyboardInterrupt) or str(error).endswith(("Query interrupted", "Interrupted!"))
    return is_direct or is_interruption(error.__cause__ or error.__context__)
