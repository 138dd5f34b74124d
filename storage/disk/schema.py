"""The archive's tables. Files are read by column name, so a column can be added without a migration."""

FORMAT = 3

# Archives hold these under the names that format 2 gave them.
COLUMN_NAMES_IN_FILES = {"metadata_hash": "wording", "metadata_seen_at": "worded_at"}
FORMER_TABLE_NAMES = {"bulletins": "feed_items"}

_BOX = "x INTEGER, y INTEGER, w INTEGER, h INTEGER"
_FEATURES = {"face_id": "VARCHAR", "vector": "FLOAT[]"}

# What a file or a feed says of a picture.
_METADATA = {
    **dict.fromkeys(("caption", "credit", "headline", "instructions"), "VARCHAR"),
    **dict.fromkeys(("photographer", "agency", "city", "country", "copyright", "usage_terms"), "VARCHAR"),
    "creators": "VARCHAR[]",  # `photographer` joins them
    "date": "DATE",
    "created": "VARCHAR",  # the date with its time of day, as the metadata writes it
    "keywords": "VARCHAR[]",
    "names": "VARCHAR[]",  # given by the manifest
    "shown": "VARCHAR[]",  # given by metadata
    "item_id": "VARCHAR",
    "item_key": "VARCHAR",  # the id, with its agency where it needs one
    "version": "BIGINT",
    "issued_at": "TIMESTAMPTZ",  # by its own account
    "notice": "VARCHAR",  # kill, doubtful kill, withheld or correction
    "embargoed_until": "TIMESTAMPTZ",  # in the year 9999, if it has no end that can be read
}

# A `name_id` is the hash of a spelling. A person's id is the name_id of the spelling that they began with.
TABLES: dict[str, dict[str, str]] = {
    "pictures": {
        "photo_id": "VARCHAR",
        "width": "INTEGER",
        "height": "INTEGER",
        "orientation": "INTEGER",
        "ingested_at": "TIMESTAMPTZ",
    },
    # What was found at a path. Its highest `sequence` stands; without a photo_id, the file has moved away.
    "deliveries": {
        "sequence": "BIGINT",
        "path": "VARCHAR",
        "stamp": "VARCHAR",  # sizes and times of the file and its sidecars
        "delivered_at": "TIMESTAMPTZ",  # when its ingest began; null before format 3
        "entry": "VARCHAR",  # its row of a manifest, as JSON
        "photo_id": "VARCHAR",
        "source_id": "VARCHAR",
        **_METADATA,
        "extra": "MAP(VARCHAR, VARCHAR)",
        "revision": "INTEGER",  # of the reading of files
        "follows": "VARCHAR",  # a hash of the newer version whose words it has taken; null where they are its own
        "regions": f"STRUCT(name VARCHAR, name_id VARCHAR, {_BOX})[]",
        "mentions": 'STRUCT(mention VARCHAR, name_id VARCHAR, pictured FLOAT, place INTEGER, "row" INTEGER, '
        "place_in_row INTEGER, family_id VARCHAR)[]",
        "reader": "VARCHAR",  # which read its caption; null for the rules of format 1
        "caption_date": "DATE",
        "date_read": "BOOLEAN",  # whether its caption was searched for that
        "metadata_hash": "VARCHAR",  # a hash of what it says of the photo; null if it says nothing
        "metadata_seen_at": "TIMESTAMPTZ",  # when that was first said of the photo
        "modified_at": "TIMESTAMPTZ",
        "warning": "VARCHAR",
    },
    # The picture items of feeds, in every version that came. A file without any has one row with only its stamp.
    "feed_items": {
        "sequence": "BIGINT",  # counted with the deliveries
        "path": "VARCHAR",
        "stamp": "VARCHAR",
        "revision": "INTEGER",
        "arrived_at": "TIMESTAMPTZ",
        **_METADATA,
        "files": "VARCHAR[]",  # the base names of its renditions
        "aliases": "VARCHAR[]",  # the keys that its picture may have in itself
    },
    # A cache of what follows from those two. `storage/subjects/wire.py` explains the columns.
    "items": {
        **dict.fromkeys(("item_key", "item_id", "agency", "status", "photo_id", "reason", "path", "doubt"), "VARCHAR"),
        "version": "BIGINT",
        "since": "TIMESTAMPTZ",
        "photos": "VARCHAR[]",
        "cards": "VARCHAR[]",
    },
    # `storage/subjects/frames.py` explains these four.
    "sketches": {"photo_id": "VARCHAR", "width": "INTEGER", "layout": "BLOB", "edges": "BLOB"},
    "compared": {"photo_id": "VARCHAR"},
    "copies": {"photo_id": "VARCHAR", "frame_id": "VARCHAR", "scale": "DOUBLE", "x": "DOUBLE", "y": "DOUBLE"},
    "twins": {"face_id": "VARCHAR", "photo_id": "VARCHAR", "twin_id": "VARCHAR"},
    "rejects": {
        "path": "VARCHAR",
        "source": "VARCHAR",
        "stamp": "VARCHAR",  # null for a fault that may pass, so that it is tried again
        "entry": "VARCHAR",
        "reason": "VARCHAR",
        "rejected_at": "TIMESTAMPTZ",
    },
    "faces": {
        "face_id": "VARCHAR",
        "photo_id": "VARCHAR",
        **dict(column.split() for column in _BOX.split(", ")),
        "points": "FLOAT[]",  # x and y of the eyes, the nose tip and the mouth corners
        "score": "FLOAT",
        "sharpness": "FLOAT",  # null for a face that an earlier release found
    },
    # The names that faces had when the archive moved to another embedder without them, since their photos were gone.
    "kept_names": {"face_id": "VARCHAR", "photo_id": "VARCHAR", "name_id": "VARCHAR", "confidence": "DOUBLE"},
    # A mention that a newer reader spells differently. What was decided of the former spelling holds for it.
    "respellings": {"photo_id": "VARCHAR", "name_id": "VARCHAR", "former_id": "VARCHAR"},
    "metrics": {
        "metric_id": "VARCHAR",
        "kind": "VARCHAR",
        "features": "VARCHAR",
        "space": "VARCHAR",
        "created_at": "TIMESTAMPTZ",
        "pairs": "BIGINT",
        "archive_faces": "BIGINT",
        "archive_decisions": "BIGINT",
        "note": "VARCHAR",
        "settings": "MAP(VARCHAR, VARCHAR)",
        "automatic": "BOOLEAN",
        "transforms": "BOOLEAN",  # its arrays apply to vectors that are stored under its id, not to its features
        "learned_from": "VARCHAR[]",
        "arrays": "STRUCT(name VARCHAR, shape INTEGER[], items FLOAT[])[]",
    },
    "pairs": {"metric_id": "VARCHAR", "face_a": "VARCHAR", "face_b": "VARCHAR", "same": "BOOLEAN"},
    "runs": {
        "run_id": "VARCHAR",
        "created_at": "TIMESTAMPTZ",
        "method": "VARCHAR",
        "metric": "VARCHAR",  # as asked for: a kind or an id
        "metric_id": "VARCHAR",
        "features": "VARCHAR",
        "priors": "BOOLEAN",
        "min_confidence": "DOUBLE",
        "settings": "MAP(VARCHAR, VARCHAR)",
        "nightly": "BOOLEAN",
        "last_decision": "BIGINT",
        "vectors": "VARCHAR",  # a version of the stored features, which a run that builds on it must share
        "fitted": "VARCHAR",  # the model's parameters, as JSON
        "builds_on": "VARCHAR",
        "format": "INTEGER",  # of the release that made it, which tells what the defaults were; null before format 3
    },
    # A run that builds on another has rows for these photos only. For the rest, the other's hold.
    "renamed": {"run_id": "VARCHAR", "photo_id": "VARCHAR"},
    # Hashes of what the run read of each photo, by which the next night knows what has changed.
    "digests": {"run_id": "VARCHAR", "photo_id": "VARCHAR", "shown": "UBIGINT", "settled": "UBIGINT"},
    # Who each mention is, by the faces alone. Decisions are laid over it by the views, so undo is immediate.
    "links": {
        "run_id": "VARCHAR",
        "photo_id": "VARCHAR",
        "name_id": "VARCHAR",
        "person_id": "VARCHAR",
        "person": "VARCHAR",
        "written_id": "VARCHAR",  # who it is without the run
        "whole": "BOOLEAN",  # whether the link holds for the spelling in every photo
    },
    "kept_ids": {"person_id": "VARCHAR"},  # see runs.keep_earlier_ids
    # Two people who may be one, under a photo of the first; and the faces of a name that may be a namesake's.
    "duplicates": dict.fromkeys(("run_id", "photo_id", "person_id", "other_id"), "VARCHAR")
    | {"faces_agree": "BOOLEAN"},
    "namesakes": dict.fromkeys(("run_id", "face_id", "photo_id", "person_id"), "VARCHAR"),
    # Each face's likeliest name, also where it was too doubtful to give.
    "proposals": {
        "run_id": "VARCHAR",
        "face_id": "VARCHAR",
        "photo_id": "VARCHAR",
        "mention": "VARCHAR",
        "name_id": "VARCHAR",
        "person_id": "VARCHAR",
        "person": "VARCHAR",
        # given or doubtful, by the run's threshold; settled, where a decision or the file left it no choice;
        # or fallback, the name that it would have given otherwise, which shows if the decision is undone.
        "status": "VARCHAR",
        "confidence": "DOUBLE",
        "runner_up_id": "VARCHAR",  # of its spelling
        "runner_up_person_id": "VARCHAR",
        "runner_up": "VARCHAR",
        "runner_up_confidence": "DOUBLE",
        "face_share": "DOUBLE",
        "misplaced": "BOOLEAN",
    },
    # Unnamed faces that look like someone, perhaps instead of the name_id that their caption would give them.
    "lookalikes": dict.fromkeys(("run_id", "face_id", "photo_id", "person_id", "instead_of"), "VARCHAR")
    | {"confidence": "DOUBLE"},
    "groups": {"run_id": "VARCHAR", "face_id": "VARCHAR", "photo_id": "VARCHAR", "number": "INTEGER"},
    # storage/subjects/decisions.py has a type for each kind, which says what it keeps in these columns.
    "decisions": {
        "sequence": "BIGINT",
        "action_id": "BIGINT",  # shared by the entries of one click or one file
        "decided_at": "TIMESTAMPTZ",
        "editor": "VARCHAR",
        "kind": "VARCHAR",
        "face_id": "VARCHAR",
        "photo_id": "VARCHAR",
        "person_id": "VARCHAR",
        "person": "VARCHAR",
        "other_id": "VARCHAR",
        "other": "VARCHAR",
        "context": "VARCHAR",
        "external_id": "VARCHAR",
        "undoes": "BIGINT",
        "lifts_until": "TIMESTAMPTZ",
    },
    # What must not come back: a photo, a face in a photo, or a name (in one photo, if that is given).
    "suppressions": {
        "kind": "VARCHAR",
        "suppressed_at": "TIMESTAMPTZ",
        "editor": "VARCHAR",  # who withdrew the photo
        "photo_id": "VARCHAR",
        "name": "VARCHAR",
        "name_id": "VARCHAR",
        **dict(column.split() for column in _BOX.split(", ")),
    },
    "vocabulary": {"kind": "VARCHAR", "centre": "FLOAT[]"},
    "scenes": {"photo_id": "VARCHAR", "vector": "FLOAT[]"},
    "suggestions": {"photo_id": "VARCHAR", "keyword": "VARCHAR", "confidence": "DOUBLE"},
}

# The files of these tables carry the id of their run or metric as a tag. In any other table, a tag marks
# files that a redetection has staged, and the views leave them out.
RESULTS = ("links", "proposals", "lookalikes", "groups", "duplicates", "namesakes", "digests")
RUN_TABLES = ("runs", "renamed", *RESULTS)
TAGGED_TABLES = (*RUN_TABLES, "metrics", "pairs")


def columns(table: str) -> dict[str, str]:
    """A table that is not listed above is that of a feature set, which the catalogue declares."""
    return TABLES.get(table, _FEATURES)
