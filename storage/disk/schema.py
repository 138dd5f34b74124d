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
    "creators": "VARCHAR[]",  # `photographer` holds the same names as one text
    "date": "DATE",
    "created": "VARCHAR",  # the date with its time of day, as the metadata writes it
    "keywords": "VARCHAR[]",
    "names": "VARCHAR[]",  # the people that a manifest lists, which replace the caption's
    "shown": "VARCHAR[]",  # the people that the metadata says are shown, which are added to the caption's
    "item_id": "VARCHAR",
    "item_key": "VARCHAR",  # the id, prefixed by its agency unless it is unique by itself
    "version": "BIGINT",
    "issued_at": "TIMESTAMPTZ",  # when this version was made, by its own time stamp
    "notice": "VARCHAR",  # kill, doubtful kill, withheld or correction
    "embargoed_until": "TIMESTAMPTZ",  # in the year 9999, if it has no end that can be read
}

# A `name_id` is the hash of a spelling. A `person_id` is the name_id of that person's first spelling.
TABLES: dict[str, dict[str, str]] = {
    "pictures": {
        "photo_id": "VARCHAR",
        "width": "INTEGER",
        "height": "INTEGER",
        "orientation": "INTEGER",
        "ingested_at": "TIMESTAMPTZ",
    },
    # Each reading of a file. A path's highest `sequence` is current, and has no photo_id if the file has moved away.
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
        "revision": "INTEGER",  # the version of the code that read the file
        # Null if the metadata is the file's own; else a hash of the item's newer version that it was taken from.
        "follows": "VARCHAR",
        "regions": f"STRUCT(name VARCHAR, name_id VARCHAR, {_BOX})[]",
        "mentions": 'STRUCT(mention VARCHAR, name_id VARCHAR, pictured FLOAT, place INTEGER, "row" INTEGER, '
        "place_in_row INTEGER, family_id VARCHAR)[]",
        "reader": "VARCHAR",  # the version of the caption reader; null for the rule-based reader of format 1
        "caption_date": "DATE",
        "date_read": "BOOLEAN",  # whether the caption has been searched for a date
        "metadata_hash": "VARCHAR",  # null if the file says nothing about the photo
        "metadata_seen_at": "TIMESTAMPTZ",  # when the photo first had this metadata
        "modified_at": "TIMESTAMPTZ",
        "warning": "VARCHAR",
    },
    # Every version of a feed's picture item. A feed file without items gets one row with only its stamp.
    "feed_items": {
        "sequence": "BIGINT",  # from the same counter as the deliveries
        "path": "VARCHAR",
        "stamp": "VARCHAR",
        "revision": "INTEGER",
        "arrived_at": "TIMESTAMPTZ",
        **_METADATA,
        "files": "VARCHAR[]",  # the base names of its renditions
        "aliases": "VARCHAR[]",  # the item keys that its picture may carry in its own metadata
    },
    # A cache of each item's status, computed from deliveries and feed items. See `storage/subjects/wire.py`.
    "items": {
        **dict.fromkeys(("item_key", "item_id", "agency", "status", "photo_id", "reason", "path", "doubt"), "VARCHAR"),
        "version": "BIGINT",
        "since": "TIMESTAMPTZ",
        "photos": "VARCHAR[]",
        "cards": "VARCHAR[]",
    },
    # These four tables find and record copies of one picture. See `storage/subjects/frames.py`.
    "sketches": {"photo_id": "VARCHAR", "width": "INTEGER", "layout": "BLOB", "edges": "BLOB"},
    "compared": {"photo_id": "VARCHAR"},
    "copies": {"photo_id": "VARCHAR", "frame_id": "VARCHAR", "scale": "DOUBLE", "x": "DOUBLE", "y": "DOUBLE"},
    "twins": {"face_id": "VARCHAR", "photo_id": "VARCHAR", "twin_id": "VARCHAR"},
    "rejects": {
        "path": "VARCHAR",
        "source": "VARCHAR",
        "stamp": "VARCHAR",  # null if the fault may be temporary, so that the file is tried again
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
    # The names of faces that got no new features when the embedder changed, because their files were gone.
    "kept_names": {"face_id": "VARCHAR", "photo_id": "VARCHAR", "name_id": "VARCHAR", "confidence": "DOUBLE"},
    # Mentions that a newer caption reader spells differently. Decisions about the former spelling apply to the new.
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
        "transforms": "BOOLEAN",  # true for a non-linear metric, whose transformed vectors are stored under its id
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
        # A version of the stored features. A night can build on this run only while that is unchanged.
        "vectors": "VARCHAR",
        "fitted": "VARCHAR",  # the model's parameters, as JSON
        "builds_on": "VARCHAR",
        # The archive format when the run was made, which tells what the defaults were; null before format 3.
        "format": "INTEGER",
    },
    # The photos that a partial run named again. For all other photos, the run that it builds on holds.
    "renamed": {"run_id": "VARCHAR", "photo_id": "VARCHAR"},
    # Hashes of what the run read about each photo. The next night compares them to see what has changed.
    "digests": {"run_id": "VARCHAR", "photo_id": "VARCHAR", "shown": "UBIGINT", "settled": "UBIGINT"},
    # The mentions that the run took for another spelling of someone. The views apply decisions on top of them.
    "links": {
        "run_id": "VARCHAR",
        "photo_id": "VARCHAR",
        "name_id": "VARCHAR",
        "person_id": "VARCHAR",
        "person": "VARCHAR",
        "written_id": "VARCHAR",  # the person that the mention would be without this link
        "whole": "BOOLEAN",  # whether the link holds for the spelling in every photo
    },
    "kept_ids": {"person_id": "VARCHAR"},  # see runs.keep_earlier_ids
    # Pairs of people who may be one, filed under a photo of the first; and faces that may be a namesake's.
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
        # `given` or `doubtful`, by the run's threshold. `settled` if an editor or the file had already named the face.
        # `fallback` for the name that a decided face would have got otherwise, which shows if the decision is undone.
        "status": "VARCHAR",
        "confidence": "DOUBLE",
        "runner_up_id": "VARCHAR",  # the name_id of the second likeliest name
        "runner_up_person_id": "VARCHAR",
        "runner_up": "VARCHAR",
        "runner_up_confidence": "DOUBLE",
        "face_share": "DOUBLE",
        "misplaced": "BOOLEAN",
    },
    # Unnamed faces that look like someone. `instead_of` is the name_id that the caption would give the face.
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

# The files of these tables are tagged with the id of their run or metric. In any other table, a tag marks files that a
# redetection has staged, and the views leave those out.
RESULTS = ("links", "proposals", "lookalikes", "groups", "duplicates", "namesakes", "digests")
RUN_TABLES = ("runs", "renamed", *RESULTS)
TAGGED_TABLES = (*RUN_TABLES, "metrics", "pairs")


def columns(table: str) -> dict[str, str]:
    """Return a table's columns and types. Any table that is not listed above belongs to a feature set."""
    return TABLES.get(table, _FEATURES)
