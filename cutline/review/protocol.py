"""What the page posts to the server, and what the server answers."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from storage.errors import CutlineError
from storage.subjects.faces import Box

Kind = Literal[
    "name", "name_each", "reject", "nobody", "not_a_face", "split", "draw",
    "rename", "merge", "keep_apart", "identify", "not_a_person",
    "withdraw", "restore", "dismiss", "undo", "undo_own", "undo_last", "skip", "unskip",
]  # fmt: skip


class Action(BaseModel):
    kind: Kind
    faces: list[str] = Field(default=[], max_length=5000)
    unticked: list[str] = Field(default=[], max_length=5000)  # faces of a group that are not the person
    person_ids: list[str] = []  # for `name_each`: one for each face
    person_id: str = ""  # whom it is about
    chosen_id: str = ""  # whom the editor chose among known people
    name: str = ""  # as typed, where nobody was chosen
    namesake: bool = False  # the editor asked for another person of that name
    photo_id: str = ""
    box: Box | None = None
    key: str = ""  # of a row of the inbox, or of what is skipped
    action_id: int = Field(default=0, lt=2**62, ge=0)
    seen: int | None = Field(default=None, lt=2**62, ge=0)  # the last decision that the page showed
    shown_at: datetime | None = None  # when the notice that the page showed was received
    sure: bool = False  # a question has been answered with yes
    ask_first: bool = False  # for `undo_last`: the editor may not know which action that is
    once: str = ""  # a random id, by which the server recognises an action that is sent twice


class Done(BaseModel):
    message: str
    action_id: int | None = None
    undo: Action | None = None  # what takes back this very action, if anything can


class Question(CutlineError):
    """The action needs the editor's confirmation. The page asks, and sends it again with `sure` set."""

    def __init__(self, question: str, answer: str, *, destructive: bool) -> None:
        super().__init__(question)
        self.answer, self.destructive = answer, destructive


class Outdated(CutlineError):
    """The archive has changed since the page was drawn, so the page draws itself again."""
