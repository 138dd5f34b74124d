"""The labelled captions that the reader is fitted on and measured with. `labels/README.md` describes Cutline's own."""

import hashlib
import json
import random
import re
from collections.abc import Iterator
from pathlib import Path

from tasks.captions.labels import Label, Labelled, read_labels

LABELS = Path(__file__).parent / "labels"
FILLINGS = 3  # of each template
FIRST_NAMES = (
    "Aiden Amara Bruno Carmen Dario Elif Femi Greta Hugo Ines Jonas Kaveh Leonie Mateo Nadia Oskar Priya Quentin "
    "Rosa Sipho Tariq Ulla Viktor Wanda Xavier Yuki Zoltan Marshall Lucas Mathis"
)
SURNAMES = (
    "Achterberg Brandvold Castellan Dorfler Eskola Ferrante Galloway Hartig Ibarra Jovanic Kessner Lindqvist Marwick "
    "Nakagawa Okonjo Pellerin Quiroga Rehberg Salgado Thorne Urbanek Vasseur Wendt Yilmaz Zeller Behrens Reyes Harms"
)
SURNAMES_IN_S = "Ahlers Claas Dirks Evers Hinrichs Lammers Mertens Siems"
NICKNAMES = "Brad Buzz Chip Duke Rusty Skip Tex"
_GAP = re.compile(r"\{([+-])(-?\d+|first|CAPS|nick|s)?\}")


def real(folder: Path) -> dict[str, list[Labelled]]:
    """The folder's labelled captions, and those of its unlabelled ones that `pictured.jsonl` has labels for."""
    sets = {path.stem: list(read_labels(path)) for path in sorted(folder.glob("*labelled.jsonl"))}
    lines = (folder / "wire_unlabelled.txt").read_text(encoding="utf-8").split("\n")
    captions = {hashlib.sha256(line.strip().encode()).hexdigest()[:16]: line.strip() for line in lines}
    rows = map(json.loads, (LABELS / "pictured.jsonl").read_text(encoding="utf-8").splitlines())
    return sets | {"other agencies": [Labelled(caption=captions[row["sha256"]], people=row["people"]) for row in rows]}


def written() -> list[Labelled]:
    return [*read_labels(LABELS / "written.jsonl"), *_from_templates()]


def _from_templates() -> Iterator[Labelled]:
    rng = random.Random(0)
    for line in (LABELS / "templates.txt").read_text(encoding="utf-8").splitlines():
        if line and line[0] not in "#[":
            yield from (_filled(line, rng) for _ in range(FILLINGS))


def _filled(template: str, rng: random.Random) -> Labelled:
    names = zip(rng.sample(FIRST_NAMES.split(), 6), rng.sample(SURNAMES.split(), 6), strict=True)
    people = []

    def fill(gap: re.Match[str]) -> str:
        genitive = template.startswith("s ", gap.end())
        first, last = next(name for name in names if not (genitive and name[1].endswith("s")))
        nickname = rng.choice(['"{}"', "“{}”"]).format(rng.choice(NICKNAMES.split()))
        initial = rng.choice(["", "B. ", "J. "])
        forms = {"first": first, "CAPS": f"{first} {last.upper()}", "nick": f"{first} {initial}{nickname} {last}"}
        forms["s"] = f"{first} {rng.choice(SURNAMES_IN_S.split())}"
        place = int(gap[2]) if gap[2] and gap[2] not in forms else None
        people.append(Label(name=forms.get(gap[2], f"{first} {last}"), pictured=gap[1] == "+", place=place))
        return people[-1].name

    return Labelled(caption=_GAP.sub(fill, template), people=people)
