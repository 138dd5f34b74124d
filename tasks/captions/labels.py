"""Labelled captions: JSON Lines, in the form that `cutline parse` prints."""

from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel, Field, ValidationError

from storage.errors import CutlineError
from tasks import limits
from tasks.sources.text import clean, decode, lines

EXAMPLE = '{"caption": "Ann Weller (L) waves.", "people": [{"name": "Ann Weller", "pictured": true, "place": 1}]}'


class Label(BaseModel):
    name: str = Field(pattern=r"\S", max_length=limits.NAME_CHARACTERS)
    pictured: bool | None = None
    place: int | None = None
    row: int | None = None
    place_in_row: int | None = None


class Labelled(BaseModel):
    caption: str = Field(max_length=limits.CAPTION_CHARACTERS)
    people: list[Label] = Field(max_length=limits.NAMES)


def read_labels(path: Path) -> Iterator[Labelled]:
    for number, line in enumerate(lines(decode(path.read_bytes())), 1):
        if not line.strip():
            continue
        try:
            labelled = Labelled.model_validate_json(line)
        except ValidationError as error:
            fault = error.errors()[0]
            cause = " ".join([*map(str, fault["loc"]), fault["msg"]])
            raise CutlineError(f"{path}, line {number}: {cause}. Each line is like {EXAMPLE}") from None
        for person in labelled.people:
            person.name = " ".join((clean(person.name) or "").split())
        yield labelled.model_copy(update={"caption": clean(labelled.caption) or ""})
