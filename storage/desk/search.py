"""Searching for photos."""

import datetime as dt
from dataclasses import dataclass, field, replace
from typing import Literal

from storage.archive import AMONG, Archive
from storage.desk import has_word, words_in

Status = Literal["", "usable", "embargoed", "killed"]
Order = Literal["arrival", "date", "quality"]

_TEXT = (
    "concat_ws(' ', caption, headline, agency, credit, source_id, item_id, photo_id, array_to_string(keywords, ' '))"
)
_STATUS = {
    "usable": "status IS NULL",
    "embargoed": "status = 'embargoed'",
    "killed": "status IN ('killed', 'withheld')",
}
_ORDER = {
    "arrival": "ingested_at DESC, sequence DESC",
    "date": "date DESC NULLS LAST",
    "quality": "quality DESC NULLS LAST",
}
# Killed photos are missing from the views of people, so they are matched by the names in their captions.
_WITH_PERSON = f"""photo_id IN (
    SELECT photo_id FROM _photo_people WHERE person_id {AMONG}
    UNION ALL SELECT photo_id
    FROM (SELECT photo_id, unnest(mentions) AS m FROM _latest_metadata SEMI JOIN _hidden USING (photo_id))
    WHERE m.name_id {AMONG}
)"""
# A face in the background, under half as high as the largest, does not count as company.
_WITH_COMPANY = """photo_id IN (
    SELECT photo_id FROM _photo_people SEMI JOIN found USING (photo_id) GROUP BY 1 HAVING count(*) > {0}
    UNION ALL SELECT photo_id FROM (
        SELECT photo_id FROM _faces SEMI JOIN found USING (photo_id)
        QUALIFY 2 * h >= max(h) OVER (PARTITION BY photo_id)
    ) GROUP BY 1 HAVING count(*) > {0}
)"""


@dataclass(frozen=True)
class Search:
    words: str = ""
    people: list[list[str]] = field(default_factory=list)  # the possible ids of each person who must be shown
    alone: bool = False  # nobody else may be in the photo
    taken_from: dt.date | None = None
    taken_to: dt.date | None = None
    agency: str = ""
    arrived_since: dt.date | None = None
    status: Status = ""
    order: Order = "arrival"


@dataclass(frozen=True)
class Found:
    photo_ids: list[str]
    total: int
    undated: int  # photos that match everything else, but were left out for having no date


def search(archive: Archive, asked: Search, skip: int, count: int) -> Found:
    dates = {"date >= ?": asked.taken_from, "date <= ?": asked.taken_to}
    in_range = " AND ".join(["true", *(condition for condition, day in dates.items() if day)])
    query, parameters = _matching(replace(asked, taken_from=None, taken_to=None))
    [found] = archive.records(
        Found,
        f"""SELECT
            coalesce((list(photo_id ORDER BY {_ORDER[asked.order]}, photo_id) FILTER (in_range))[?:?], []) AS photo_ids,
            count(*) FILTER (in_range) AS total, count(*) FILTER (in_range IS NULL) AS undated
        FROM (SELECT *, {in_range} AS in_range FROM ({query}))""",
        skip + 1,
        skip + count,
        *filter(None, dates.values()),
        *parameters,
    )
    return found


def _matching(asked: Search) -> tuple[str, list[object]]:
    conditions, parameters = ["true"], list[object]()
    for word in words_in(asked.words):
        in_a_name = f"photo_id IN (SELECT photo_id FROM _files WHERE {has_word('parse_filename(path)', word)})"
        conditions.append(f"({has_word(_TEXT, word)} OR {in_a_name})")
    conditions += [has_word("concat_ws(' ', agency, credit)", word) for word in words_in(asked.agency)]
    conditions += [_STATUS[asked.status]] if asked.status else []
    for person_ids in asked.people:
        conditions.append(_WITH_PERSON)
        parameters += [person_ids, person_ids]
    if asked.arrived_since:
        conditions.append("ingested_at::DATE >= ?")
        parameters.append(asked.arrived_since)

    # A photo of several people is as good as the worst of their faces.
    best = "SELECT NULL AS photo_id, NULL AS quality WHERE false"
    if asked.order == "quality":
        best = f"""SELECT photo_id, {"min" if asked.people else "max"}(quality) AS quality
            FROM _names SEMI JOIN found USING (photo_id) JOIN _face_quality USING (face_id, photo_id)
            WHERE {f"person_id {AMONG}" if asked.people else "true"} GROUP BY 1"""
        parameters += [[person_id for ids in asked.people for person_id in ids]] if asked.people else []
    alone = f"NOT {_WITH_COMPANY.format(max(len(asked.people), 1))}" if asked.alone else "true"
    query = f"""WITH found AS (
            SELECT photo_id, sequence, date, ingested_at FROM _latest_metadata JOIN _stored_pictures USING (photo_id)
            LEFT JOIN (SELECT photo_id, status FROM _use_status) USING (photo_id) WHERE {" AND ".join(conditions)}
        )
        FROM found LEFT JOIN ({best}) USING (photo_id) WHERE {alone}"""
    return query, parameters
