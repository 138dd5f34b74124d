"""Files outside the catalogue that must appear whole or not at all."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def draft_of(path: Path, name: str | None = None) -> Iterator[Path]:
    """Where to write the file: beside it, and under this `name` if one is given. It then takes the file's place."""
    draft = path.with_name(name or f"{path.name}.part")
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
