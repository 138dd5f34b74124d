-- Generated at each commit. Run it from this folder, or after SET VARIABLE cutline_archive = 'FOLDER'.

CREATE OR REPLACE TEMP MACRO _in_archive(name) AS
concat(regexp_replace(getvariable('cutline_archive')::VARCHAR, '[\[*?]', '[\0]', 'g') || '/', name);

CREATE OR REPLACE TEMP VIEW _stored_pictures AS
SELECT * FROM read_parquet([_in_archive('data/pictures/4fde3c05df474d69.parquet')], hive_partitioning = false, schema = MAP {'photo_id': {name: 'photo_id', type: 'VARCHAR', default_value: NULL}, 'width': {name: 'width', type: 'INTEGER', default_value: NULL}, 'height': {name: 'height', type: 'INTEGER', default_value: NULL}, 'orientation': {name: 'orientation', type: 'INTEGER', default_value: NULL}, 'ingested_at': {name: 'ingested_at', type: 'TIMESTAMPTZ', default_value: NULL}});

CREATE OR REPLACE TEMP VIEW _stored_deliveries AS
SELECT * FROM read_parquet([_in_archive('data/deliveries/d9ac362202ba496f.parquet')], hive_partitioning = false, schema = MAP {'sequence': {name: 'sequence', type: 'BIGINT', default_value: NULL}, 'path': {name: 'path', type: 'VARCHAR', default_value: NULL}, 'stamp': {name: 'stamp', type: 'VARCHAR', default_value: NULL}, 'entry': {name: 'entry', type: 'VARCHAR', default_value: NULL}, 'photo_id': {name: 'photo_id', type: 'VARCHAR', default_value: NULL}, 'source_id': {name: 'source_id', type: 'VARCHAR', default_value: NULL}, 'caption': {name: 'caption', type: 'VARCHAR', default_value: NULL}, 'credit': {name: 'credit', type: 'VARCHAR', default_value: NULL}, 'headline': {name: 'headline', type: 'VARCHAR', default_value: NULL}, 'instructions': {name: 'instructions', type: 'VARCHAR', default_value: NULL}, 'photographer': {name: 'photographer', type: 'VARCHAR', default_value: NULL}, 'agency': {name: 'agency', type: 'VARCHAR', default_value: NULL}, 'city': {name: 'city', type: 'VARCHAR', default_value: NULL}, 'country': {name: 'country', type: 'VARCHAR', default_value: NULL}, 'date': {name: 'date', type: 'DATE', default_value: NULL}, 'keywords': {name: 'keywords', type: 'VARCHAR[]', default_value: NULL}, 'names': {name: 'names', type: 'VARCHAR[]', default_value: NULL}, 'shown': {name: 'shown', type: 'VARCHAR[]', default_value: NULL}, 'item_id': {name: 'item_id', type: 'VARCHAR', default_value: NULL}, 'item_key': {name: 'item_key', type: 'VARCHAR', default_value: NULL}, 'version': {name: 'version', type: 'BIGINT', default_value: NULL}, 'issued_at': {name: 'issued_at', type: 'TIMESTAMPTZ', default_value: NULL}, 'notice': {name: 'notice', type: 'VARCHAR', default_value: NULL}, 'extra': {name: 'extra', type: 'MAP(VARCHAR, VARCHAR)', default_value: NULL}, 'revision': {name: 'revision', type: 'INTEGER', default_value: NULL}, 'follows': {name: 'follows', type: 'VARCHAR', default_value: NULL}, 'regions': {name: 'regions', type: 'STRUCT(name VARCHAR, name_id VARCHAR, x INTEGER, y INTEGER, w INTEGER, h INTEGER)[]', default_value: NULL}, 'mentions': {name: 'mentions', type: 'STRUCT(mention VARCHAR, name_id VARCHAR, pictured FLOAT, place INTEGER, "row" INTEGER, place_in_row INTEGER)[]', default_value: NULL}, 'reader': {name: 'reader', type: 'VARCHAR', default_value: NULL}, 'wording': {name: 'wording', type: 'VARCHAR', default_value: NULL}, 'worded_at': {name: 'worded_at', type: 'TIMESTAMPTZ', default_value: NULL}, 'modified_at': {name: 'modified_at', type: 'TIMESTAMPTZ', default_value: NULL}, 'warning': {name: 'warning', type: 'VARCHAR', default_value: NULL}});

CREATE OR REPLACE TEMP VIEW _stored_items AS
SELECT NULL::VARCHAR AS "item_key", NULL::VARCHAR AS "item_id", NULL::VARCHAR AS "agency", NULL::VARCHAR AS "status", NULL::VARCHAR AS "photo_id", NULL::VARCHAR AS "reason", NULL::VARCHAR AS "path", NULL::VARCHAR AS "doubt", NULL::BIGINT AS "version", NULL::TIMESTAMPTZ AS "since", NULL::VARCHAR[] AS "photos" WHERE false;

CREATE OR REPLACE TEMP VIEW _stored_copies AS
SELECT NULL::VARCHAR AS "photo_id", NULL::VARCHAR AS "frame_id", NULL::DOUBLE AS "scale", NULL::DOUBLE AS "x", NULL::DOUBLE AS "y" WHERE false;

CREATE OR REPLACE TEMP VIEW _stored_twins AS
SELECT NULL::VARCHAR AS "face_id", NULL::VARCHAR AS "photo_id", NULL::VARCHAR AS "twin_id" WHERE false;

CREATE OR REPLACE TEMP VIEW _stored_rejects AS
SELECT * FROM read_parquet([_in_archive('data/rejects/4db1f52b2c5848c2.parquet')], hive_partitioning = false, schema = MAP {'path': {name: 'path', type: 'VARCHAR', default_value: NULL}, 'source': {name: 'source', type: 'VARCHAR', default_value: NULL}, 'stamp': {name: 'stamp', type: 'VARCHAR', default_value: NULL}, 'entry': {name: 'entry', type: 'VARCHAR', default_value: NULL}, 'reason': {name: 'reason', type: 'VARCHAR', default_value: NULL}, 'rejected_at': {name: 'rejected_at', type: 'TIMESTAMPTZ', default_value: NULL}});

CREATE OR REPLACE TEMP VIEW _stored_faces AS
SELECT * FROM read_parquet([_in_archive('data/faces/2ffd142de8f24992.parquet')], hive_partitioning = false, schema = MAP {'face_id': {name: 'face_id', type: 'VARCHAR', default_value: NULL}, 'photo_id': {name: 'photo_id', type: 'VARCHAR', default_value: NULL}, 'x': {name: 'x', type: 'INTEGER', default_value: NULL}, 'y': {name: 'y', type: 'INTEGER', default_value: NULL}, 'w': {name: 'w', type: 'INTEGER', default_value: NULL}, 'h': {name: 'h', type: 'INTEGER', default_value: NULL}, 'points': {name: 'points', type: 'FLOAT[]', default_value: NULL}, 'score': {name: 'score', type: 'FLOAT', default_value: NULL}});

CREATE OR REPLACE TEMP VIEW _stored_respellings AS
SELECT NULL::VARCHAR AS "photo_id", NULL::VARCHAR AS "name_id", NULL::VARCHAR AS "former_id" WHERE false;

CREATE OR REPLACE TEMP VIEW _stored_metrics AS
SELECT NULL::VARCHAR AS "metric_id", NULL::VARCHAR AS "kind", NULL::VARCHAR AS "features", NULL::VARCHAR AS "space", NULL::TIMESTAMPTZ AS "created_at", NULL::BIGINT AS "pairs", NULL::BIGINT AS "archive_faces", NULL::BIGINT AS "archive_decisions", NULL::VARCHAR AS "note", NULL::MAP(VARCHAR, VARCHAR) AS "settings", NULL::BOOLEAN AS "transforms", NULL::VARCHAR[] AS "learned_from", NULL::STRUCT(name VARCHAR, shape INTEGER[], items FLOAT[])[] AS "arrays" WHERE false;

CREATE OR REPLACE TEMP VIEW _stored_pairs AS
SELECT NULL::VARCHAR AS "metric_id", NULL::VARCHAR AS "face_a", NULL::VARCHAR AS "face_b", NULL::BOOLEAN AS "same" WHERE false;

CREATE OR REPLACE TEMP VIEW _stored_runs AS
SELECT * FROM read_parquet([_in_archive('data/runs/c9c79b58f14542b4.parquet'), _in_archive('data/runs/c6f945e08f2d4f51.parquet')], hive_partitioning = false, schema = MAP {'run_id': {name: 'run_id', type: 'VARCHAR', default_value: NULL}, 'created_at': {name: 'created_at', type: 'TIMESTAMPTZ', default_value: NULL}, 'method': {name: 'method', type: 'VARCHAR', default_value: NULL}, 'metric': {name: 'metric', type: 'VARCHAR', default_value: NULL}, 'metric_id': {name: 'metric_id', type: 'VARCHAR', default_value: NULL}, 'features': {name: 'features', type: 'VARCHAR', default_value: NULL}, 'priors': {name: 'priors', type: 'BOOLEAN', default_value: NULL}, 'min_confidence': {name: 'min_confidence', type: 'DOUBLE', default_value: NULL}, 'settings': {name: 'settings', type: 'MAP(VARCHAR, VARCHAR)', default_value: NULL}, 'nightly': {name: 'nightly', type: 'BOOLEAN', default_value: NULL}, 'last_decision': {name: 'last_decision', type: 'BIGINT', default_value: NULL}, 'inputs': {name: 'inputs', type: 'VARCHAR', default_value: NULL}, 'builds_on': {name: 'builds_on', type: 'VARCHAR', default_value: NULL}});

CREATE OR REPLACE TEMP VIEW _stored_decisions AS
SELECT * FROM read_parquet([_in_archive('data/decisions/71d02176b93246f8.parquet'), _in_archive('data/decisions/3cbd01d935834791.parquet'), _in_archive('data/decisions/ee9f0728c46f4652.parquet')], hive_partitioning = false, schema = MAP {'sequence': {name: 'sequence', type: 'BIGINT', default_value: NULL}, 'action_id': {name: 'action_id', type: 'BIGINT', default_value: NULL}, 'decided_at': {name: 'decided_at', type: 'TIMESTAMPTZ', default_value: NULL}, 'editor': {name: 'editor', type: 'VARCHAR', default_value: NULL}, 'kind': {name: 'kind', type: 'VARCHAR', default_value: NULL}, 'face_id': {name: 'face_id', type: 'VARCHAR', default_value: NULL}, 'photo_id': {name: 'photo_id', type: 'VARCHAR', default_value: NULL}, 'person_id': {name: 'person_id', type: 'VARCHAR', default_value: NULL}, 'person': {name: 'person', type: 'VARCHAR', default_value: NULL}, 'other_id': {name: 'other_id', type: 'VARCHAR', default_value: NULL}, 'other': {name: 'other', type: 'VARCHAR', default_value: NULL}, 'context': {name: 'context', type: 'VARCHAR', default_value: NULL}, 'external_id': {name: 'external_id', type: 'VARCHAR', default_value: NULL}, 'undoes': {name: 'undoes', type: 'BIGINT', default_value: NULL}});

CREATE OR REPLACE TEMP VIEW _stored_suppressions AS
SELECT * FROM read_parquet([_in_archive('data/suppressions/38bd032b123d418b.parquet'), _in_archive('data/suppressions/8e8a21521b164da5.parquet')], hive_partitioning = false, schema = MAP {'kind': {name: 'kind', type: 'VARCHAR', default_value: NULL}, 'suppressed_at': {name: 'suppressed_at', type: 'TIMESTAMPTZ', default_value: NULL}, 'photo_id': {name: 'photo_id', type: 'VARCHAR', default_value: NULL}, 'name': {name: 'name', type: 'VARCHAR', default_value: NULL}, 'name_id': {name: 'name_id', type: 'VARCHAR', default_value: NULL}, 'x': {name: 'x', type: 'INTEGER', default_value: NULL}, 'y': {name: 'y', type: 'INTEGER', default_value: NULL}, 'w': {name: 'w', type: 'INTEGER', default_value: NULL}, 'h': {name: 'h', type: 'INTEGER', default_value: NULL}});

CREATE OR REPLACE TEMP VIEW _stored_suggestions AS
SELECT NULL::VARCHAR AS "photo_id", NULL::VARCHAR AS "keyword", NULL::DOUBLE AS "confidence" WHERE false;

CREATE OR REPLACE TEMP VIEW _stored_vectors AS
SELECT *, 'deep' AS features FROM (SELECT * FROM read_parquet([_in_archive('data/deep/67c529fc212148df.parquet')], hive_partitioning = false, schema = MAP {'face_id': {name: 'face_id', type: 'VARCHAR', default_value: NULL}, 'vector': {name: 'vector', type: 'FLOAT[]', default_value: NULL}}));

CREATE OR REPLACE TEMP VIEW _all_proposals AS
SELECT * REPLACE ('run-1' AS run_id) FROM (SELECT * FROM read_parquet([_in_archive('data/proposals/9c5df3f6db214328.parquet')], hive_partitioning = false, schema = MAP {'run_id': {name: 'run_id', type: 'VARCHAR', default_value: NULL}, 'face_id': {name: 'face_id', type: 'VARCHAR', default_value: NULL}, 'photo_id': {name: 'photo_id', type: 'VARCHAR', default_value: NULL}, 'mention': {name: 'mention', type: 'VARCHAR', default_value: NULL}, 'name_id': {name: 'name_id', type: 'VARCHAR', default_value: NULL}, 'person_id': {name: 'person_id', type: 'VARCHAR', default_value: NULL}, 'person': {name: 'person', type: 'VARCHAR', default_value: NULL}, 'status': {name: 'status', type: 'VARCHAR', default_value: NULL}, 'confidence': {name: 'confidence', type: 'DOUBLE', default_value: NULL}, 'runner_up_id': {name: 'runner_up_id', type: 'VARCHAR', default_value: NULL}, 'runner_up_person_id': {name: 'runner_up_person_id', type: 'VARCHAR', default_value: NULL}, 'runner_up': {name: 'runner_up', type: 'VARCHAR', default_value: NULL}, 'runner_up_confidence': {name: 'runner_up_confidence', type: 'DOUBLE', default_value: NULL}, 'face_share': {name: 'face_share', type: 'DOUBLE', default_value: NULL}, 'misplaced': {name: 'misplaced', type: 'BOOLEAN', default_value: NULL}, 'usefulness': {name: 'usefulness', type: 'FLOAT', default_value: NULL}}))
UNION ALL SELECT * REPLACE ('run-2' AS run_id) FROM (SELECT * FROM read_parquet([_in_archive('data/proposals/fff93b406b5b45ac.parquet')], hive_partitioning = false, schema = MAP {'run_id': {name: 'run_id', type: 'VARCHAR', default_value: NULL}, 'face_id': {name: 'face_id', type: 'VARCHAR', default_value: NULL}, 'photo_id': {name: 'photo_id', type: 'VARCHAR', default_value: NULL}, 'mention': {name: 'mention', type: 'VARCHAR', default_value: NULL}, 'name_id': {name: 'name_id', type: 'VARCHAR', default_value: NULL}, 'person_id': {name: 'person_id', type: 'VARCHAR', default_value: NULL}, 'person': {name: 'person', type: 'VARCHAR', default_value: NULL}, 'status': {name: 'status', type: 'VARCHAR', default_value: NULL}, 'confidence': {name: 'confidence', type: 'DOUBLE', default_value: NULL}, 'runner_up_id': {name: 'runner_up_id', type: 'VARCHAR', default_value: NULL}, 'runner_up_person_id': {name: 'runner_up_person_id', type: 'VARCHAR', default_value: NULL}, 'runner_up': {name: 'runner_up', type: 'VARCHAR', default_value: NULL}, 'runner_up_confidence': {name: 'runner_up_confidence', type: 'DOUBLE', default_value: NULL}, 'face_share': {name: 'face_share', type: 'DOUBLE', default_value: NULL}, 'misplaced': {name: 'misplaced', type: 'BOOLEAN', default_value: NULL}, 'usefulness': {name: 'usefulness', type: 'FLOAT', default_value: NULL}}));

CREATE OR REPLACE TEMP VIEW _current_links AS
SELECT * REPLACE ('run-2' AS run_id) FROM (SELECT NULL::VARCHAR AS "run_id", NULL::VARCHAR AS "photo_id", NULL::VARCHAR AS "name_id", NULL::VARCHAR AS "person_id", NULL::VARCHAR AS "person" WHERE false);

CREATE OR REPLACE TEMP VIEW _current_proposals AS
SELECT * REPLACE ('run-2' AS run_id) FROM (SELECT * FROM read_parquet([_in_archive('data/proposals/fff93b406b5b45ac.parquet')], hive_partitioning = false, schema = MAP {'run_id': {name: 'run_id', type: 'VARCHAR', default_value: NULL}, 'face_id': {name: 'face_id', type: 'VARCHAR', default_value: NULL}, 'photo_id': {name: 'photo_id', type: 'VARCHAR', default_value: NULL}, 'mention': {name: 'mention', type: 'VARCHAR', default_value: NULL}, 'name_id': {name: 'name_id', type: 'VARCHAR', default_value: NULL}, 'person_id': {name: 'person_id', type: 'VARCHAR', default_value: NULL}, 'person': {name: 'person', type: 'VARCHAR', default_value: NULL}, 'status': {name: 'status', type: 'VARCHAR', default_value: NULL}, 'confidence': {name: 'confidence', type: 'DOUBLE', default_value: NULL}, 'runner_up_id': {name: 'runner_up_id', type: 'VARCHAR', default_value: NULL}, 'runner_up_person_id': {name: 'runner_up_person_id', type: 'VARCHAR', default_value: NULL}, 'runner_up': {name: 'runner_up', type: 'VARCHAR', default_value: NULL}, 'runner_up_confidence': {name: 'runner_up_confidence', type: 'DOUBLE', default_value: NULL}, 'face_share': {name: 'face_share', type: 'DOUBLE', default_value: NULL}, 'misplaced': {name: 'misplaced', type: 'BOOLEAN', default_value: NULL}, 'usefulness': {name: 'usefulness', type: 'FLOAT', default_value: NULL}}));

CREATE OR REPLACE TEMP VIEW _current_lookalikes AS
SELECT * REPLACE ('run-2' AS run_id) FROM (SELECT * FROM read_parquet([_in_archive('data/lookalikes/1d679780cf2545cb.parquet')], hive_partitioning = false, schema = MAP {'run_id': {name: 'run_id', type: 'VARCHAR', default_value: NULL}, 'face_id': {name: 'face_id', type: 'VARCHAR', default_value: NULL}, 'photo_id': {name: 'photo_id', type: 'VARCHAR', default_value: NULL}, 'person_id': {name: 'person_id', type: 'VARCHAR', default_value: NULL}, 'instead_of': {name: 'instead_of', type: 'VARCHAR', default_value: NULL}, 'confidence': {name: 'confidence', type: 'DOUBLE', default_value: NULL}}));

CREATE OR REPLACE TEMP VIEW _current_run AS
SELECT 'run-2' AS run_id;

CREATE OR REPLACE TEMP VIEW files AS
WITH _files AS (
SELECT * FROM _stored_deliveries
WHERE photo_id IS NOT NULL AND sequence IN (SELECT max(sequence) FROM _stored_deliveries GROUP BY path)
)
FROM (
SELECT path, photo_id, caption, warning FROM _files
);

CREATE OR REPLACE TEMP VIEW photos AS
WITH _files AS (
SELECT * FROM _stored_deliveries
WHERE photo_id IS NOT NULL AND sequence IN (SELECT max(sequence) FROM _stored_deliveries GROUP BY path)
),
_worded AS (
SELECT * FROM _stored_deliveries
WHERE sequence IN (
    SELECT arg_max(sequence, (caption IS NOT NULL, wording IS NOT NULL, worded_at, modified_at, sequence))
    FROM _files GROUP BY photo_id
)
),
_decisions AS (
SELECT * FROM _stored_decisions
WHERE kind <> 'undo' AND action_id NOT IN (SELECT undoes FROM _stored_decisions WHERE kind = 'undo')
),
_hidden AS (
WITH
    stopped AS (
        SELECT item_key, since, photo_id, coalesce(frame_id, photo_id) AS frame_id
        FROM (SELECT item_key, since, unnest(photos) AS photo_id FROM _stored_items WHERE status <> 'usable')
        LEFT JOIN _stored_copies USING (photo_id)
    ),
    covered AS (
        SELECT item_key, since, coalesce(c.photo_id, s.photo_id) AS photo_id
        FROM stopped s LEFT JOIN _stored_copies c USING (frame_id)
    )
SELECT DISTINCT item_key, photo_id FROM covered
WHERE item_key NOT IN (
    SELECT item_key FROM covered JOIN _decisions USING (photo_id) WHERE kind = 'restore' AND decided_at > since
)
),
_photos AS (
SELECT * FROM _worded WHERE photo_id NOT IN (SELECT photo_id FROM _hidden)
)
FROM (
SELECT photo_id, path, source_id, caption, credit, date, width, height, ingested_at, keywords, extra,
    headline, instructions, photographer, agency, city, country, coalesce(frame_id, photo_id) AS frame_id
FROM _photos JOIN _stored_pictures USING (photo_id) LEFT JOIN _stored_copies USING (photo_id)
);

CREATE OR REPLACE TEMP VIEW items AS
WITH _decisions AS (
SELECT * FROM _stored_decisions
WHERE kind <> 'undo' AND action_id NOT IN (SELECT undoes FROM _stored_decisions WHERE kind = 'undo')
),
_hidden AS (
WITH
    stopped AS (
        SELECT item_key, since, photo_id, coalesce(frame_id, photo_id) AS frame_id
        FROM (SELECT item_key, since, unnest(photos) AS photo_id FROM _stored_items WHERE status <> 'usable')
        LEFT JOIN _stored_copies USING (photo_id)
    ),
    covered AS (
        SELECT item_key, since, coalesce(c.photo_id, s.photo_id) AS photo_id
        FROM stopped s LEFT JOIN _stored_copies c USING (frame_id)
    )
SELECT DISTINCT item_key, photo_id FROM covered
WHERE item_key NOT IN (
    SELECT item_key FROM covered JOIN _decisions USING (photo_id) WHERE kind = 'restore' AND decided_at > since
)
)
FROM (
SELECT item_id, agency, version, if(restored, 'usable', status) AS status, photo_id,
    if(restored, 'restored by an editor', reason) AS reason
FROM (
    SELECT *, status <> 'usable' AND len(photos) > 0 AND item_key NOT IN (SELECT item_key FROM _hidden) AS restored
    FROM _stored_items
)
);

CREATE OR REPLACE TEMP VIEW rejects AS
SELECT path, reason, rejected_at FROM _stored_rejects;

CREATE OR REPLACE TEMP VIEW decisions AS
SELECT action_id, decided_at, editor, kind, face_id, photo_id, person_id, person, other, context, external_id,
    undoes, action_id IN (SELECT undoes FROM _stored_decisions WHERE kind = 'undo') AS undone
FROM _stored_decisions;

CREATE OR REPLACE TEMP VIEW faces AS
WITH _files AS (
SELECT * FROM _stored_deliveries
WHERE photo_id IS NOT NULL AND sequence IN (SELECT max(sequence) FROM _stored_deliveries GROUP BY path)
),
_worded AS (
SELECT * FROM _stored_deliveries
WHERE sequence IN (
    SELECT arg_max(sequence, (caption IS NOT NULL, wording IS NOT NULL, worded_at, modified_at, sequence))
    FROM _files GROUP BY photo_id
)
),
_decisions AS (
SELECT * FROM _stored_decisions
WHERE kind <> 'undo' AND action_id NOT IN (SELECT undoes FROM _stored_decisions WHERE kind = 'undo')
),
_hidden AS (
WITH
    stopped AS (
        SELECT item_key, since, photo_id, coalesce(frame_id, photo_id) AS frame_id
        FROM (SELECT item_key, since, unnest(photos) AS photo_id FROM _stored_items WHERE status <> 'usable')
        LEFT JOIN _stored_copies USING (photo_id)
    ),
    covered AS (
        SELECT item_key, since, coalesce(c.photo_id, s.photo_id) AS photo_id
        FROM stopped s LEFT JOIN _stored_copies c USING (frame_id)
    )
SELECT DISTINCT item_key, photo_id FROM covered
WHERE item_key NOT IN (
    SELECT item_key FROM covered JOIN _decisions USING (photo_id) WHERE kind = 'restore' AND decided_at > since
)
),
_photos AS (
SELECT * FROM _worded WHERE photo_id NOT IN (SELECT photo_id FROM _hidden)
),
_spellings AS (
SELECT name_id, arg_max(mention, (
    mention <> lower(mention), mention <> upper(mention), NOT regexp_matches(mention, '\p{Lu}{3}'),
    NOT regexp_matches(mention, '[^\pL\pM .,''’-]'), mention <> strip_accents(mention), times, mention
)) AS person
FROM (SELECT m.name_id, m.mention, count(*) AS times FROM (SELECT unnest(mentions) AS m FROM _photos) GROUP BY ALL)
GROUP BY name_id
),
_edits AS (
WITH RECURSIVE
    merges AS (SELECT other_id, arg_max(person_id, sequence) AS person_id FROM _decisions WHERE kind = 'merge' GROUP BY 1),
    chain(old_id, person_id, steps) AS (
        SELECT DISTINCT unnest([person_id, if(kind = 'merge', other_id, person_id)]) AS id, id, 0
        FROM _decisions WHERE person_id IS NOT NULL
        UNION ALL
        SELECT old_id, merges.person_id, steps + 1 FROM chain JOIN merges ON chain.person_id = other_id WHERE steps < 100
    ),
    called AS (
        SELECT person_id,
            arg_max(person, sequence) FILTER (kind = 'rename' AND stands) AS renamed,
            arg_min(if(kind = 'rename', other, person), sequence)
                FILTER (kind = 'rename' OR (stands AND (kind = 'alias' OR (kind = 'name' AND other IS NULL)))) AS written,
            arg_min(person, sequence) FILTER (stands) AS recorded
        FROM (SELECT *, sequence IN (SELECT sequence FROM _decisions) AS stands FROM _stored_decisions)
        GROUP BY person_id
    )
SELECT old_id, person_id, coalesce(renamed, written, s.person, recorded) AS person
FROM (SELECT old_id, arg_max(person_id, steps) AS person_id FROM chain GROUP BY 1)
JOIN called USING (person_id) LEFT JOIN _spellings s ON s.name_id = person_id
),
_on_faces AS (
SELECT coalesce(other_face.face_id, d.face_id) AS face_id, coalesce(other_face.photo_id, d.photo_id) AS photo_id,
    d.face_id AS decided_on, d.* EXCLUDE (face_id, photo_id)
FROM _decisions d LEFT JOIN _stored_twins own USING (face_id) LEFT JOIN _stored_twins other_face USING (twin_id)
WHERE d.face_id IS NOT NULL
),
_barred AS (
SELECT face_id, e.person_id, sequence
FROM _on_faces d JOIN _edits e ON d.person_id = old_id WHERE kind = 'reject'
),
_verdicts AS (
SELECT d.sequence, kind, face_id, photo_id, e.person_id, e.person, other_id AS name_id, other AS mention,
    decided_on, decided_at, context IS NOT DISTINCT FROM 'split' AS split
FROM (
    SELECT * FROM _on_faces WHERE kind IN ('name', 'nobody', 'not_a_face')
    QUALIFY sequence = max(sequence) OVER (PARTITION BY face_id)
) d
LEFT JOIN _edits e ON d.person_id = old_id
WHERE NOT EXISTS (
    SELECT 1 FROM _barred b WHERE (b.face_id, b.person_id) = (d.face_id, e.person_id) AND b.sequence > d.sequence
)
),
_faces AS (
SELECT * FROM _stored_faces
WHERE photo_id IN (SELECT photo_id FROM _photos)
    AND face_id NOT IN (SELECT face_id FROM _verdicts WHERE kind = 'not_a_face')
)
FROM (
SELECT face_id, photo_id, x, y, w, h, score FROM _faces
);

CREATE OR REPLACE TEMP VIEW mentions AS
WITH _files AS (
SELECT * FROM _stored_deliveries
WHERE photo_id IS NOT NULL AND sequence IN (SELECT max(sequence) FROM _stored_deliveries GROUP BY path)
),
_worded AS (
SELECT * FROM _stored_deliveries
WHERE sequence IN (
    SELECT arg_max(sequence, (caption IS NOT NULL, wording IS NOT NULL, worded_at, modified_at, sequence))
    FROM _files GROUP BY photo_id
)
),
_decisions AS (
SELECT * FROM _stored_decisions
WHERE kind <> 'undo' AND action_id NOT IN (SELECT undoes FROM _stored_decisions WHERE kind = 'undo')
),
_hidden AS (
WITH
    stopped AS (
        SELECT item_key, since, photo_id, coalesce(frame_id, photo_id) AS frame_id
        FROM (SELECT item_key, since, unnest(photos) AS photo_id FROM _stored_items WHERE status <> 'usable')
        LEFT JOIN _stored_copies USING (photo_id)
    ),
    covered AS (
        SELECT item_key, since, coalesce(c.photo_id, s.photo_id) AS photo_id
        FROM stopped s LEFT JOIN _stored_copies c USING (frame_id)
    )
SELECT DISTINCT item_key, photo_id FROM covered
WHERE item_key NOT IN (
    SELECT item_key FROM covered JOIN _decisions USING (photo_id) WHERE kind = 'restore' AND decided_at > since
)
),
_photos AS (
SELECT * FROM _worded WHERE photo_id NOT IN (SELECT photo_id FROM _hidden)
),
_spellings AS (
SELECT name_id, arg_max(mention, (
    mention <> lower(mention), mention <> upper(mention), NOT regexp_matches(mention, '\p{Lu}{3}'),
    NOT regexp_matches(mention, '[^\pL\pM .,''’-]'), mention <> strip_accents(mention), times, mention
)) AS person
FROM (SELECT m.name_id, m.mention, count(*) AS times FROM (SELECT unnest(mentions) AS m FROM _photos) GROUP BY ALL)
GROUP BY name_id
),
_edits AS (
WITH RECURSIVE
    merges AS (SELECT other_id, arg_max(person_id, sequence) AS person_id FROM _decisions WHERE kind = 'merge' GROUP BY 1),
    chain(old_id, person_id, steps) AS (
        SELECT DISTINCT unnest([person_id, if(kind = 'merge', other_id, person_id)]) AS id, id, 0
        FROM _decisions WHERE person_id IS NOT NULL
        UNION ALL
        SELECT old_id, merges.person_id, steps + 1 FROM chain JOIN merges ON chain.person_id = other_id WHERE steps < 100
    ),
    called AS (
        SELECT person_id,
            arg_max(person, sequence) FILTER (kind = 'rename' AND stands) AS renamed,
            arg_min(if(kind = 'rename', other, person), sequence)
                FILTER (kind = 'rename' OR (stands AND (kind = 'alias' OR (kind = 'name' AND other IS NULL)))) AS written,
            arg_min(person, sequence) FILTER (stands) AS recorded
        FROM (SELECT *, sequence IN (SELECT sequence FROM _decisions) AS stands FROM _stored_decisions)
        GROUP BY person_id
    )
SELECT old_id, person_id, coalesce(renamed, written, s.person, recorded) AS person
FROM (SELECT old_id, arg_max(person_id, steps) AS person_id FROM chain GROUP BY 1)
JOIN called USING (person_id) LEFT JOIN _spellings s ON s.name_id = person_id
),
_people AS (
SELECT old_id, person_id, person FROM _edits
UNION ALL SELECT name_id, name_id, person FROM _spellings WHERE name_id NOT IN (SELECT old_id FROM _edits)
),
_on_faces AS (
SELECT coalesce(other_face.face_id, d.face_id) AS face_id, coalesce(other_face.photo_id, d.photo_id) AS photo_id,
    d.face_id AS decided_on, d.* EXCLUDE (face_id, photo_id)
FROM _decisions d LEFT JOIN _stored_twins own USING (face_id) LEFT JOIN _stored_twins other_face USING (twin_id)
WHERE d.face_id IS NOT NULL
),
_barred AS (
SELECT face_id, e.person_id, sequence
FROM _on_faces d JOIN _edits e ON d.person_id = old_id WHERE kind = 'reject'
),
_verdicts AS (
SELECT d.sequence, kind, face_id, photo_id, e.person_id, e.person, other_id AS name_id, other AS mention,
    decided_on, decided_at, context IS NOT DISTINCT FROM 'split' AS split
FROM (
    SELECT * FROM _on_faces WHERE kind IN ('name', 'nobody', 'not_a_face')
    QUALIFY sequence = max(sequence) OVER (PARTITION BY face_id)
) d
LEFT JOIN _edits e ON d.person_id = old_id
WHERE NOT EXISTS (
    SELECT 1 FROM _barred b WHERE (b.face_id, b.person_id) = (d.face_id, e.person_id) AND b.sequence > d.sequence
)
),
_meanings AS (
WITH said AS (
    SELECT sequence, other_id AS name_id, photo_id, context, person_id,
        narrowness: CASE WHEN photo_id IS NOT NULL THEN 2 WHEN context IS NOT NULL THEN 1 ELSE 0 END
    FROM _decisions WHERE kind IN ('alias', 'rename', 'not_a_person')
    UNION ALL SELECT sequence, name_id, photo_id, NULL, person_id, 2 FROM _verdicts WHERE name_id IS NOT NULL
)
FROM said
UNION ALL
SELECT sequence, r.name_id, r.photo_id, context, person_id, narrowness
FROM said JOIN _stored_respellings r ON said.name_id = former_id WHERE coalesce(said.photo_id = r.photo_id, true)
UNION ALL
SELECT sequence, r.name_id, r.photo_id, NULL, former_id, -1
FROM (SELECT sequence, photo_id, unnest([person_id, if(kind = 'merge', other_id, NULL)]) AS former_id FROM _decisions) d
JOIN _stored_respellings r USING (former_id) WHERE coalesce(d.photo_id = r.photo_id, true)
),
_erased AS (
WITH names AS (SELECT name_id, photo_id FROM _stored_suppressions WHERE kind = 'name')
FROM names
UNION ALL
SELECT r.name_id, r.photo_id
FROM names JOIN _stored_respellings r ON names.name_id = former_id WHERE coalesce(names.photo_id = r.photo_id, true)
),
_mentions AS (
WITH
    written AS (
        SELECT photo_id, caption, generate_subscripts(mentions, 1) AS position, unnest(mentions, recursive := true)
        FROM _photos
    ),
    applying AS (
        SELECT * FROM (
            SELECT m.*, caption FROM _meanings m JOIN _photos USING (photo_id)
            UNION ALL BY NAME
            SELECT m.* EXCLUDE (photo_id), w.photo_id, caption
            FROM _meanings m JOIN written w USING (name_id) WHERE m.photo_id IS NULL
        )
        WHERE context IS NULL OR contains(
            regexp_replace(' ' || lower(caption) || ' ', '[^\pL\pN]+', ' ', 'g'),
            regexp_replace(' ' || lower(context) || ' ', '[^\pL\pN]+', ' ', 'g')
        )
    ),
    meant AS (
        SELECT photo_id, name_id, arg_max(coalesce(person_id, 'nobody'), (narrowness, sequence)) AS alias_id
        FROM applying GROUP BY ALL
    )
SELECT photo_id, mention, name_id, position, pictured, place, "row", place_in_row, alias_id,
    coalesce(p.person_id, l.person_id) AS person_id, coalesce(p.person, l.person) AS person
FROM written w
LEFT JOIN meant USING (photo_id, name_id)
LEFT JOIN _current_links l USING (photo_id, name_id)
LEFT JOIN _people p ON old_id = coalesce(alias_id, l.person_id, name_id)
ANTI JOIN _erased USING (photo_id, name_id)
WHERE alias_id IS DISTINCT FROM 'nobody' AND name_id NOT IN (SELECT name_id FROM _erased WHERE photo_id IS NULL)
)
FROM (
SELECT photo_id, mention, person_id, person, round(pictured::DOUBLE, 2) AS pictured, place, "row", place_in_row
FROM _mentions
);

CREATE OR REPLACE TEMP VIEW named_faces AS
WITH _files AS (
SELECT * FROM _stored_deliveries
WHERE photo_id IS NOT NULL AND sequence IN (SELECT max(sequence) FROM _stored_deliveries GROUP BY path)
),
_worded AS (
SELECT * FROM _stored_deliveries
WHERE sequence IN (
    SELECT arg_max(sequence, (caption IS NOT NULL, wording IS NOT NULL, worded_at, modified_at, sequence))
    FROM _files GROUP BY photo_id
)
),
_decisions AS (
SELECT * FROM _stored_decisions
WHERE kind <> 'undo' AND action_id NOT IN (SELECT undoes FROM _stored_decisions WHERE kind = 'undo')
),
_hidden AS (
WITH
    stopped AS (
        SELECT item_key, since, photo_id, coalesce(frame_id, photo_id) AS frame_id
        FROM (SELECT item_key, since, unnest(photos) AS photo_id FROM _stored_items WHERE status <> 'usable')
        LEFT JOIN _stored_copies USING (photo_id)
    ),
    covered AS (
        SELECT item_key, since, coalesce(c.photo_id, s.photo_id) AS photo_id
        FROM stopped s LEFT JOIN _stored_copies c USING (frame_id)
    )
SELECT DISTINCT item_key, photo_id FROM covered
WHERE item_key NOT IN (
    SELECT item_key FROM covered JOIN _decisions USING (photo_id) WHERE kind = 'restore' AND decided_at > since
)
),
_photos AS (
SELECT * FROM _worded WHERE photo_id NOT IN (SELECT photo_id FROM _hidden)
),
_spellings AS (
SELECT name_id, arg_max(mention, (
    mention <> lower(mention), mention <> upper(mention), NOT regexp_matches(mention, '\p{Lu}{3}'),
    NOT regexp_matches(mention, '[^\pL\pM .,''’-]'), mention <> strip_accents(mention), times, mention
)) AS person
FROM (SELECT m.name_id, m.mention, count(*) AS times FROM (SELECT unnest(mentions) AS m FROM _photos) GROUP BY ALL)
GROUP BY name_id
),
_edits AS (
WITH RECURSIVE
    merges AS (SELECT other_id, arg_max(person_id, sequence) AS person_id FROM _decisions WHERE kind = 'merge' GROUP BY 1),
    chain(old_id, person_id, steps) AS (
        SELECT DISTINCT unnest([person_id, if(kind = 'merge', other_id, person_id)]) AS id, id, 0
        FROM _decisions WHERE person_id IS NOT NULL
        UNION ALL
        SELECT old_id, merges.person_id, steps + 1 FROM chain JOIN merges ON chain.person_id = other_id WHERE steps < 100
    ),
    called AS (
        SELECT person_id,
            arg_max(person, sequence) FILTER (kind = 'rename' AND stands) AS renamed,
            arg_min(if(kind = 'rename', other, person), sequence)
                FILTER (kind = 'rename' OR (stands AND (kind = 'alias' OR (kind = 'name' AND other IS NULL)))) AS written,
            arg_min(person, sequence) FILTER (stands) AS recorded
        FROM (SELECT *, sequence IN (SELECT sequence FROM _decisions) AS stands FROM _stored_decisions)
        GROUP BY person_id
    )
SELECT old_id, person_id, coalesce(renamed, written, s.person, recorded) AS person
FROM (SELECT old_id, arg_max(person_id, steps) AS person_id FROM chain GROUP BY 1)
JOIN called USING (person_id) LEFT JOIN _spellings s ON s.name_id = person_id
),
_people AS (
SELECT old_id, person_id, person FROM _edits
UNION ALL SELECT name_id, name_id, person FROM _spellings WHERE name_id NOT IN (SELECT old_id FROM _edits)
),
_on_faces AS (
SELECT coalesce(other_face.face_id, d.face_id) AS face_id, coalesce(other_face.photo_id, d.photo_id) AS photo_id,
    d.face_id AS decided_on, d.* EXCLUDE (face_id, photo_id)
FROM _decisions d LEFT JOIN _stored_twins own USING (face_id) LEFT JOIN _stored_twins other_face USING (twin_id)
WHERE d.face_id IS NOT NULL
),
_barred AS (
SELECT face_id, e.person_id, sequence
FROM _on_faces d JOIN _edits e ON d.person_id = old_id WHERE kind = 'reject'
),
_verdicts AS (
SELECT d.sequence, kind, face_id, photo_id, e.person_id, e.person, other_id AS name_id, other AS mention,
    decided_on, decided_at, context IS NOT DISTINCT FROM 'split' AS split
FROM (
    SELECT * FROM _on_faces WHERE kind IN ('name', 'nobody', 'not_a_face')
    QUALIFY sequence = max(sequence) OVER (PARTITION BY face_id)
) d
LEFT JOIN _edits e ON d.person_id = old_id
WHERE NOT EXISTS (
    SELECT 1 FROM _barred b WHERE (b.face_id, b.person_id) = (d.face_id, e.person_id) AND b.sequence > d.sequence
)
),
_meanings AS (
WITH said AS (
    SELECT sequence, other_id AS name_id, photo_id, context, person_id,
        narrowness: CASE WHEN photo_id IS NOT NULL THEN 2 WHEN context IS NOT NULL THEN 1 ELSE 0 END
    FROM _decisions WHERE kind IN ('alias', 'rename', 'not_a_person')
    UNION ALL SELECT sequence, name_id, photo_id, NULL, person_id, 2 FROM _verdicts WHERE name_id IS NOT NULL
)
FROM said
UNION ALL
SELECT sequence, r.name_id, r.photo_id, context, person_id, narrowness
FROM said JOIN _stored_respellings r ON said.name_id = former_id WHERE coalesce(said.photo_id = r.photo_id, true)
UNION ALL
SELECT sequence, r.name_id, r.photo_id, NULL, former_id, -1
FROM (SELECT sequence, photo_id, unnest([person_id, if(kind = 'merge', other_id, NULL)]) AS former_id FROM _decisions) d
JOIN _stored_respellings r USING (former_id) WHERE coalesce(d.photo_id = r.photo_id, true)
),
_erased AS (
WITH names AS (SELECT name_id, photo_id FROM _stored_suppressions WHERE kind = 'name')
FROM names
UNION ALL
SELECT r.name_id, r.photo_id
FROM names JOIN _stored_respellings r ON names.name_id = former_id WHERE coalesce(names.photo_id = r.photo_id, true)
),
_mentions AS (
WITH
    written AS (
        SELECT photo_id, caption, generate_subscripts(mentions, 1) AS position, unnest(mentions, recursive := true)
        FROM _photos
    ),
    applying AS (
        SELECT * FROM (
            SELECT m.*, caption FROM _meanings m JOIN _photos USING (photo_id)
            UNION ALL BY NAME
            SELECT m.* EXCLUDE (photo_id), w.photo_id, caption
            FROM _meanings m JOIN written w USING (name_id) WHERE m.photo_id IS NULL
        )
        WHERE context IS NULL OR contains(
            regexp_replace(' ' || lower(caption) || ' ', '[^\pL\pN]+', ' ', 'g'),
            regexp_replace(' ' || lower(context) || ' ', '[^\pL\pN]+', ' ', 'g')
        )
    ),
    meant AS (
        SELECT photo_id, name_id, arg_max(coalesce(person_id, 'nobody'), (narrowness, sequence)) AS alias_id
        FROM applying GROUP BY ALL
    )
SELECT photo_id, mention, name_id, position, pictured, place, "row", place_in_row, alias_id,
    coalesce(p.person_id, l.person_id) AS person_id, coalesce(p.person, l.person) AS person
FROM written w
LEFT JOIN meant USING (photo_id, name_id)
LEFT JOIN _current_links l USING (photo_id, name_id)
LEFT JOIN _people p ON old_id = coalesce(alias_id, l.person_id, name_id)
ANTI JOIN _erased USING (photo_id, name_id)
WHERE alias_id IS DISTINCT FROM 'nobody' AND name_id NOT IN (SELECT name_id FROM _erased WHERE photo_id IS NULL)
),
_regions AS (
SELECT face_id, photo_id, name_id
FROM (
    SELECT face_id, photo_id, r, name_id: r.name_id,
        shared: greatest(0, least(x + w, r.x + r.w) - greatest(x, r.x))::DOUBLE
            * greatest(0, least(y + h, r.y + r.h) - greatest(y, r.y)),
        overlap: shared / (w::DOUBLE * h + r.w::DOUBLE * r.h - shared)
    FROM (SELECT photo_id, unnest(regions) AS r FROM _photos) JOIN _stored_faces USING (photo_id)
)
WHERE overlap >= 0.25
QUALIFY row_number() OVER (PARTITION BY face_id ORDER BY overlap DESC, name_id) = 1
    AND row_number() OVER (PARTITION BY photo_id, r ORDER BY overlap DESC, face_id) = 1
),
_settled AS (
SELECT face_id, photo_id, 'editor' AS origin, person_id, person, name_id, coalesce(mention, person) AS mention, sequence,
    decided_on, split
FROM _verdicts
UNION ALL
SELECT face_id, photo_id, 'file', person_id, person, name_id, mention, NULL, NULL, false
FROM _regions JOIN _mentions USING (photo_id, name_id)
ANTI JOIN _verdicts USING (face_id) ANTI JOIN _barred USING (face_id, person_id)
ANTI JOIN _verdicts USING (photo_id, person_id)
),
_proposals AS (
SELECT p.* EXCLUDE (mention, person_id, person), m.mention, m.person_id, m.person
FROM _current_proposals p JOIN _mentions m USING (photo_id, name_id)
WHERE status <> 'settled'
    AND NOT EXISTS (SELECT 1 FROM _settled s WHERE s.face_id = p.face_id)
    AND NOT EXISTS (SELECT 1 FROM _settled s WHERE s.photo_id = p.photo_id AND s.person_id = m.person_id)
    AND NOT EXISTS (SELECT 1 FROM _barred b WHERE b.face_id = p.face_id AND b.person_id = m.person_id)
),
_names AS (
SELECT face_id, photo_id, origin, 1.0::DOUBLE AS confidence, mention, person_id, person, decided_on
FROM _settled WHERE person_id IS NOT NULL
UNION ALL BY NAME
SELECT face_id, photo_id, 'run' AS origin, confidence, mention, person_id, person,
    runner_up, runner_up_person_id, runner_up_confidence, face_share
FROM _proposals WHERE status IN ('given', 'fallback')
QUALIFY row_number() OVER (PARTITION BY photo_id, person_id ORDER BY confidence DESC, face_id) = 1
)
FROM (
SELECT face_id, photo_id, path, source_id, caption, date, x, y, w, h, mention, n.person_id, n.person, confidence, origin,
    coalesce(r.person, runner_up) AS runner_up, runner_up_confidence, face_share, round(1 - face_share, 2) AS caption_share,
    decided_on
FROM _names n JOIN _stored_faces USING (face_id, photo_id) JOIN _photos USING (photo_id)
LEFT JOIN _people r ON r.old_id = runner_up_person_id
);

CREATE OR REPLACE TEMP VIEW people AS
WITH _files AS (
SELECT * FROM _stored_deliveries
WHERE photo_id IS NOT NULL AND sequence IN (SELECT max(sequence) FROM _stored_deliveries GROUP BY path)
),
_worded AS (
SELECT * FROM _stored_deliveries
WHERE sequence IN (
    SELECT arg_max(sequence, (caption IS NOT NULL, wording IS NOT NULL, worded_at, modified_at, sequence))
    FROM _files GROUP BY photo_id
)
),
_decisions AS (
SELECT * FROM _stored_decisions
WHERE kind <> 'undo' AND action_id NOT IN (SELECT undoes FROM _stored_decisions WHERE kind = 'undo')
),
_hidden AS (
WITH
    stopped AS (
        SELECT item_key, since, photo_id, coalesce(frame_id, photo_id) AS frame_id
        FROM (SELECT item_key, since, unnest(photos) AS photo_id FROM _stored_items WHERE status <> 'usable')
        LEFT JOIN _stored_copies USING (photo_id)
    ),
    covered AS (
        SELECT item_key, since, coalesce(c.photo_id, s.photo_id) AS photo_id
        FROM stopped s LEFT JOIN _stored_copies c USING (frame_id)
    )
SELECT DISTINCT item_key, photo_id FROM covered
WHERE item_key NOT IN (
    SELECT item_key FROM covered JOIN _decisions USING (photo_id) WHERE kind = 'restore' AND decided_at > since
)
),
_photos AS (
SELECT * FROM _worded WHERE photo_id NOT IN (SELECT photo_id FROM _hidden)
),
_spellings AS (
SELECT name_id, arg_max(mention, (
    mention <> lower(mention), mention <> upper(mention), NOT regexp_matches(mention, '\p{Lu}{3}'),
    NOT regexp_matches(mention, '[^\pL\pM .,''’-]'), mention <> strip_accents(mention), times, mention
)) AS person
FROM (SELECT m.name_id, m.mention, count(*) AS times FROM (SELECT unnest(mentions) AS m FROM _photos) GROUP BY ALL)
GROUP BY name_id
),
_edits AS (
WITH RECURSIVE
    merges AS (SELECT other_id, arg_max(person_id, sequence) AS person_id FROM _decisions WHERE kind = 'merge' GROUP BY 1),
    chain(old_id, person_id, steps) AS (
        SELECT DISTINCT unnest([person_id, if(kind = 'merge', other_id, person_id)]) AS id, id, 0
        FROM _decisions WHERE person_id IS NOT NULL
        UNION ALL
        SELECT old_id, merges.person_id, steps + 1 FROM chain JOIN merges ON chain.person_id = other_id WHERE steps < 100
    ),
    called AS (
        SELECT person_id,
            arg_max(person, sequence) FILTER (kind = 'rename' AND stands) AS renamed,
            arg_min(if(kind = 'rename', other, person), sequence)
                FILTER (kind = 'rename' OR (stands AND (kind = 'alias' OR (kind = 'name' AND other IS NULL)))) AS written,
            arg_min(person, sequence) FILTER (stands) AS recorded
        FROM (SELECT *, sequence IN (SELECT sequence FROM _decisions) AS stands FROM _stored_decisions)
        GROUP BY person_id
    )
SELECT old_id, person_id, coalesce(renamed, written, s.person, recorded) AS person
FROM (SELECT old_id, arg_max(person_id, steps) AS person_id FROM chain GROUP BY 1)
JOIN called USING (person_id) LEFT JOIN _spellings s ON s.name_id = person_id
),
_people AS (
SELECT old_id, person_id, person FROM _edits
UNION ALL SELECT name_id, name_id, person FROM _spellings WHERE name_id NOT IN (SELECT old_id FROM _edits)
),
_on_faces AS (
SELECT coalesce(other_face.face_id, d.face_id) AS face_id, coalesce(other_face.photo_id, d.photo_id) AS photo_id,
    d.face_id AS decided_on, d.* EXCLUDE (face_id, photo_id)
FROM _decisions d LEFT JOIN _stored_twins own USING (face_id) LEFT JOIN _stored_twins other_face USING (twin_id)
WHERE d.face_id IS NOT NULL
),
_barred AS (
SELECT face_id, e.person_id, sequence
FROM _on_faces d JOIN _edits e ON d.person_id = old_id WHERE kind = 'reject'
),
_verdicts AS (
SELECT d.sequence, kind, face_id, photo_id, e.person_id, e.person, other_id AS name_id, other AS mention,
    decided_on, decided_at, context IS NOT DISTINCT FROM 'split' AS split
FROM (
    SELECT * FROM _on_faces WHERE kind IN ('name', 'nobody', 'not_a_face')
    QUALIFY sequence = max(sequence) OVER (PARTITION BY face_id)
) d
LEFT JOIN _edits e ON d.person_id = old_id
WHERE NOT EXISTS (
    SELECT 1 FROM _barred b WHERE (b.face_id, b.person_id) = (d.face_id, e.person_id) AND b.sequence > d.sequence
)
),
_meanings AS (
WITH said AS (
    SELECT sequence, other_id AS name_id, photo_id, context, person_id,
        narrowness: CASE WHEN photo_id IS NOT NULL THEN 2 WHEN context IS NOT NULL THEN 1 ELSE 0 END
    FROM _decisions WHERE kind IN ('alias', 'rename', 'not_a_person')
    UNION ALL SELECT sequence, name_id, photo_id, NULL, person_id, 2 FROM _verdicts WHERE name_id IS NOT NULL
)
FROM said
UNION ALL
SELECT sequence, r.name_id, r.photo_id, context, person_id, narrowness
FROM said JOIN _stored_respellings r ON said.name_id = former_id WHERE coalesce(said.photo_id = r.photo_id, true)
UNION ALL
SELECT sequence, r.name_id, r.photo_id, NULL, former_id, -1
FROM (SELECT sequence, photo_id, unnest([person_id, if(kind = 'merge', other_id, NULL)]) AS former_id FROM _decisions) d
JOIN _stored_respellings r USING (former_id) WHERE coalesce(d.photo_id = r.photo_id, true)
),
_erased AS (
WITH names AS (SELECT name_id, photo_id FROM _stored_suppressions WHERE kind = 'name')
FROM names
UNION ALL
SELECT r.name_id, r.photo_id
FROM names JOIN _stored_respellings r ON names.name_id = former_id WHERE coalesce(names.photo_id = r.photo_id, true)
),
_mentions AS (
WITH
    written AS (
        SELECT photo_id, caption, generate_subscripts(mentions, 1) AS position, unnest(mentions, recursive := true)
        FROM _photos
    ),
    applying AS (
        SELECT * FROM (
            SELECT m.*, caption FROM _meanings m JOIN _photos USING (photo_id)
            UNION ALL BY NAME
            SELECT m.* EXCLUDE (photo_id), w.photo_id, caption
            FROM _meanings m JOIN written w USING (name_id) WHERE m.photo_id IS NULL
        )
        WHERE context IS NULL OR contains(
            regexp_replace(' ' || lower(caption) || ' ', '[^\pL\pN]+', ' ', 'g'),
            regexp_replace(' ' || lower(context) || ' ', '[^\pL\pN]+', ' ', 'g')
        )
    ),
    meant AS (
        SELECT photo_id, name_id, arg_max(coalesce(person_id, 'nobody'), (narrowness, sequence)) AS alias_id
        FROM applying GROUP BY ALL
    )
SELECT photo_id, mention, name_id, position, pictured, place, "row", place_in_row, alias_id,
    coalesce(p.person_id, l.person_id) AS person_id, coalesce(p.person, l.person) AS person
FROM written w
LEFT JOIN meant USING (photo_id, name_id)
LEFT JOIN _current_links l USING (photo_id, name_id)
LEFT JOIN _people p ON old_id = coalesce(alias_id, l.person_id, name_id)
ANTI JOIN _erased USING (photo_id, name_id)
WHERE alias_id IS DISTINCT FROM 'nobody' AND name_id NOT IN (SELECT name_id FROM _erased WHERE photo_id IS NULL)
),
_external_ids AS (
SELECT e.person_id, arg_max(external_id, sequence) AS external_id
FROM _decisions d JOIN _edits e ON d.person_id = old_id GROUP BY 1
)
FROM (
SELECT person_id, min(person) AS person, any_value(external_id) AS external_id
FROM (
    SELECT person_id, person FROM _mentions
    UNION ALL SELECT person_id, person FROM _verdicts SEMI JOIN _photos USING (photo_id) WHERE kind = 'name'
)
LEFT JOIN _external_ids USING (person_id)
GROUP BY person_id
);

CREATE OR REPLACE TEMP VIEW assignments AS
WITH _files AS (
SELECT * FROM _stored_deliveries
WHERE photo_id IS NOT NULL AND sequence IN (SELECT max(sequence) FROM _stored_deliveries GROUP BY path)
),
_worded AS (
SELECT * FROM _stored_deliveries
WHERE sequence IN (
    SELECT arg_max(sequence, (caption IS NOT NULL, wording IS NOT NULL, worded_at, modified_at, sequence))
    FROM _files GROUP BY photo_id
)
),
_decisions AS (
SELECT * FROM _stored_decisions
WHERE kind <> 'undo' AND action_id NOT IN (SELECT undoes FROM _stored_decisions WHERE kind = 'undo')
),
_hidden AS (
WITH
    stopped AS (
        SELECT item_key, since, photo_id, coalesce(frame_id, photo_id) AS frame_id
        FROM (SELECT item_key, since, unnest(photos) AS photo_id FROM _stored_items WHERE status <> 'usable')
        LEFT JOIN _stored_copies USING (photo_id)
    ),
    covered AS (
        SELECT item_key, since, coalesce(c.photo_id, s.photo_id) AS photo_id
        FROM stopped s LEFT JOIN _stored_copies c USING (frame_id)
    )
SELECT DISTINCT item_key, photo_id FROM covered
WHERE item_key NOT IN (
    SELECT item_key FROM covered JOIN _decisions USING (photo_id) WHERE kind = 'restore' AND decided_at > since
)
),
_photos AS (
SELECT * FROM _worded WHERE photo_id NOT IN (SELECT photo_id FROM _hidden)
),
_spellings AS (
SELECT name_id, arg_max(mention, (
    mention <> lower(mention), mention <> upper(mention), NOT regexp_matches(mention, '\p{Lu}{3}'),
    NOT regexp_matches(mention, '[^\pL\pM .,''’-]'), mention <> strip_accents(mention), times, mention
)) AS person
FROM (SELECT m.name_id, m.mention, count(*) AS times FROM (SELECT unnest(mentions) AS m FROM _photos) GROUP BY ALL)
GROUP BY name_id
),
_edits AS (
WITH RECURSIVE
    merges AS (SELECT other_id, arg_max(person_id, sequence) AS person_id FROM _decisions WHERE kind = 'merge' GROUP BY 1),
    chain(old_id, person_id, steps) AS (
        SELECT DISTINCT unnest([person_id, if(kind = 'merge', other_id, person_id)]) AS id, id, 0
        FROM _decisions WHERE person_id IS NOT NULL
        UNION ALL
        SELECT old_id, merges.person_id, steps + 1 FROM chain JOIN merges ON chain.person_id = other_id WHERE steps < 100
    ),
    called AS (
        SELECT person_id,
            arg_max(person, sequence) FILTER (kind = 'rename' AND stands) AS renamed,
            arg_min(if(kind = 'rename', other, person), sequence)
                FILTER (kind = 'rename' OR (stands AND (kind = 'alias' OR (kind = 'name' AND other IS NULL)))) AS written,
            arg_min(person, sequence) FILTER (stands) AS recorded
        FROM (SELECT *, sequence IN (SELECT sequence FROM _decisions) AS stands FROM _stored_decisions)
        GROUP BY person_id
    )
SELECT old_id, person_id, coalesce(renamed, written, s.person, recorded) AS person
FROM (SELECT old_id, arg_max(person_id, steps) AS person_id FROM chain GROUP BY 1)
JOIN called USING (person_id) LEFT JOIN _spellings s ON s.name_id = person_id
),
_people AS (
SELECT old_id, person_id, person FROM _edits
UNION ALL SELECT name_id, name_id, person FROM _spellings WHERE name_id NOT IN (SELECT old_id FROM _edits)
)
FROM (
SELECT run_id, face_id, photo_id, mention, coalesce(e.person_id, p.person_id) AS person_id,
    coalesce(e.person, p.person) AS person, confidence,
    coalesce(r.person, runner_up) AS runner_up, runner_up_confidence, face_share, round(1 - face_share, 2) AS caption_share
FROM _all_proposals p LEFT JOIN _people e ON p.person_id = e.old_id LEFT JOIN _people r ON runner_up_person_id = r.old_id
WHERE status IN ('given', 'settled') AND photo_id NOT IN (SELECT photo_id FROM _hidden)
);

CREATE OR REPLACE TEMP VIEW caption_conflicts AS
WITH _files AS (
SELECT * FROM _stored_deliveries
WHERE photo_id IS NOT NULL AND sequence IN (SELECT max(sequence) FROM _stored_deliveries GROUP BY path)
),
_worded AS (
SELECT * FROM _stored_deliveries
WHERE sequence IN (
    SELECT arg_max(sequence, (caption IS NOT NULL, wording IS NOT NULL, worded_at, modified_at, sequence))
    FROM _files GROUP BY photo_id
)
),
_decisions AS (
SELECT * FROM _stored_decisions
WHERE kind <> 'undo' AND action_id NOT IN (SELECT undoes FROM _stored_decisions WHERE kind = 'undo')
),
_hidden AS (
WITH
    stopped AS (
        SELECT item_key, since, photo_id, coalesce(frame_id, photo_id) AS frame_id
        FROM (SELECT item_key, since, unnest(photos) AS photo_id FROM _stored_items WHERE status <> 'usable')
        LEFT JOIN _stored_copies USING (photo_id)
    ),
    covered AS (
        SELECT item_key, since, coalesce(c.photo_id, s.photo_id) AS photo_id
        FROM stopped s LEFT JOIN _stored_copies c USING (frame_id)
    )
SELECT DISTINCT item_key, photo_id FROM covered
WHERE item_key NOT IN (
    SELECT item_key FROM covered JOIN _decisions USING (photo_id) WHERE kind = 'restore' AND decided_at > since
)
),
_photos AS (
SELECT * FROM _worded WHERE photo_id NOT IN (SELECT photo_id FROM _hidden)
),
_spellings AS (
SELECT name_id, arg_max(mention, (
    mention <> lower(mention), mention <> upper(mention), NOT regexp_matches(mention, '\p{Lu}{3}'),
    NOT regexp_matches(mention, '[^\pL\pM .,''’-]'), mention <> strip_accents(mention), times, mention
)) AS person
FROM (SELECT m.name_id, m.mention, count(*) AS times FROM (SELECT unnest(mentions) AS m FROM _photos) GROUP BY ALL)
GROUP BY name_id
),
_edits AS (
WITH RECURSIVE
    merges AS (SELECT other_id, arg_max(person_id, sequence) AS person_id FROM _decisions WHERE kind = 'merge' GROUP BY 1),
    chain(old_id, person_id, steps) AS (
        SELECT DISTINCT unnest([person_id, if(kind = 'merge', other_id, person_id)]) AS id, id, 0
        FROM _decisions WHERE person_id IS NOT NULL
        UNION ALL
        SELECT old_id, merges.person_id, steps + 1 FROM chain JOIN merges ON chain.person_id = other_id WHERE steps < 100
    ),
    called AS (
        SELECT person_id,
            arg_max(person, sequence) FILTER (kind = 'rename' AND stands) AS renamed,
            arg_min(if(kind = 'rename', other, person), sequence)
                FILTER (kind = 'rename' OR (stands AND (kind = 'alias' OR (kind = 'name' AND other IS NULL)))) AS written,
            arg_min(person, sequence) FILTER (stands) AS recorded
        FROM (SELECT *, sequence IN (SELECT sequence FROM _decisions) AS stands FROM _stored_decisions)
        GROUP BY person_id
    )
SELECT old_id, person_id, coalesce(renamed, written, s.person, recorded) AS person
FROM (SELECT old_id, arg_max(person_id, steps) AS person_id FROM chain GROUP BY 1)
JOIN called USING (person_id) LEFT JOIN _spellings s ON s.name_id = person_id
),
_people AS (
SELECT old_id, person_id, person FROM _edits
UNION ALL SELECT name_id, name_id, person FROM _spellings WHERE name_id NOT IN (SELECT old_id FROM _edits)
),
_on_faces AS (
SELECT coalesce(other_face.face_id, d.face_id) AS face_id, coalesce(other_face.photo_id, d.photo_id) AS photo_id,
    d.face_id AS decided_on, d.* EXCLUDE (face_id, photo_id)
FROM _decisions d LEFT JOIN _stored_twins own USING (face_id) LEFT JOIN _stored_twins other_face USING (twin_id)
WHERE d.face_id IS NOT NULL
),
_barred AS (
SELECT face_id, e.person_id, sequence
FROM _on_faces d JOIN _edits e ON d.person_id = old_id WHERE kind = 'reject'
),
_verdicts AS (
SELECT d.sequence, kind, face_id, photo_id, e.person_id, e.person, other_id AS name_id, other AS mention,
    decided_on, decided_at, context IS NOT DISTINCT FROM 'split' AS split
FROM (
    SELECT * FROM _on_faces WHERE kind IN ('name', 'nobody', 'not_a_face')
    QUALIFY sequence = max(sequence) OVER (PARTITION BY face_id)
) d
LEFT JOIN _edits e ON d.person_id = old_id
WHERE NOT EXISTS (
    SELECT 1 FROM _barred b WHERE (b.face_id, b.person_id) = (d.face_id, e.person_id) AND b.sequence > d.sequence
)
),
_meanings AS (
WITH said AS (
    SELECT sequence, other_id AS name_id, photo_id, context, person_id,
        narrowness: CASE WHEN photo_id IS NOT NULL THEN 2 WHEN context IS NOT NULL THEN 1 ELSE 0 END
    FROM _decisions WHERE kind IN ('alias', 'rename', 'not_a_person')
    UNION ALL SELECT sequence, name_id, photo_id, NULL, person_id, 2 FROM _verdicts WHERE name_id IS NOT NULL
)
FROM said
UNION ALL
SELECT sequence, r.name_id, r.photo_id, context, person_id, narrowness
FROM said JOIN _stored_respellings r ON said.name_id = former_id WHERE coalesce(said.photo_id = r.photo_id, true)
UNION ALL
SELECT sequence, r.name_id, r.photo_id, NULL, former_id, -1
FROM (SELECT sequence, photo_id, unnest([person_id, if(kind = 'merge', other_id, NULL)]) AS former_id FROM _decisions) d
JOIN _stored_respellings r USING (former_id) WHERE coalesce(d.photo_id = r.photo_id, true)
),
_erased AS (
WITH names AS (SELECT name_id, photo_id FROM _stored_suppressions WHERE kind = 'name')
FROM names
UNION ALL
SELECT r.name_id, r.photo_id
FROM names JOIN _stored_respellings r ON names.name_id = former_id WHERE coalesce(names.photo_id = r.photo_id, true)
),
_mentions AS (
WITH
    written AS (
        SELECT photo_id, caption, generate_subscripts(mentions, 1) AS position, unnest(mentions, recursive := true)
        FROM _photos
    ),
    applying AS (
        SELECT * FROM (
            SELECT m.*, caption FROM _meanings m JOIN _photos USING (photo_id)
            UNION ALL BY NAME
            SELECT m.* EXCLUDE (photo_id), w.photo_id, caption
            FROM _meanings m JOIN written w USING (name_id) WHERE m.photo_id IS NULL
        )
        WHERE context IS NULL OR contains(
            regexp_replace(' ' || lower(caption) || ' ', '[^\pL\pN]+', ' ', 'g'),
            regexp_replace(' ' || lower(context) || ' ', '[^\pL\pN]+', ' ', 'g')
        )
    ),
    meant AS (
        SELECT photo_id, name_id, arg_max(coalesce(person_id, 'nobody'), (narrowness, sequence)) AS alias_id
        FROM applying GROUP BY ALL
    )
SELECT photo_id, mention, name_id, position, pictured, place, "row", place_in_row, alias_id,
    coalesce(p.person_id, l.person_id) AS person_id, coalesce(p.person, l.person) AS person
FROM written w
LEFT JOIN meant USING (photo_id, name_id)
LEFT JOIN _current_links l USING (photo_id, name_id)
LEFT JOIN _people p ON old_id = coalesce(alias_id, l.person_id, name_id)
ANTI JOIN _erased USING (photo_id, name_id)
WHERE alias_id IS DISTINCT FROM 'nobody' AND name_id NOT IN (SELECT name_id FROM _erased WHERE photo_id IS NULL)
)
FROM (
SELECT photo_id, path, caption, m.mention, m.person, place, face_id
FROM _current_proposals JOIN _mentions m USING (photo_id, name_id) JOIN _photos USING (photo_id)
WHERE misplaced AND place IS NOT NULL
);

CREATE OR REPLACE TEMP VIEW lookalikes AS
WITH _files AS (
SELECT * FROM _stored_deliveries
WHERE photo_id IS NOT NULL AND sequence IN (SELECT max(sequence) FROM _stored_deliveries GROUP BY path)
),
_worded AS (
SELECT * FROM _stored_deliveries
WHERE sequence IN (
    SELECT arg_max(sequence, (caption IS NOT NULL, wording IS NOT NULL, worded_at, modified_at, sequence))
    FROM _files GROUP BY photo_id
)
),
_decisions AS (
SELECT * FROM _stored_decisions
WHERE kind <> 'undo' AND action_id NOT IN (SELECT undoes FROM _stored_decisions WHERE kind = 'undo')
),
_hidden AS (
WITH
    stopped AS (
        SELECT item_key, since, photo_id, coalesce(frame_id, photo_id) AS frame_id
        FROM (SELECT item_key, since, unnest(photos) AS photo_id FROM _stored_items WHERE status <> 'usable')
        LEFT JOIN _stored_copies USING (photo_id)
    ),
    covered AS (
        SELECT item_key, since, coalesce(c.photo_id, s.photo_id) AS photo_id
        FROM stopped s LEFT JOIN _stored_copies c USING (frame_id)
    )
SELECT DISTINCT item_key, photo_id FROM covered
WHERE item_key NOT IN (
    SELECT item_key FROM covered JOIN _decisions USING (photo_id) WHERE kind = 'restore' AND decided_at > since
)
),
_photos AS (
SELECT * FROM _worded WHERE photo_id NOT IN (SELECT photo_id FROM _hidden)
),
_spellings AS (
SELECT name_id, arg_max(mention, (
    mention <> lower(mention), mention <> upper(mention), NOT regexp_matches(mention, '\p{Lu}{3}'),
    NOT regexp_matches(mention, '[^\pL\pM .,''’-]'), mention <> strip_accents(mention), times, mention
)) AS person
FROM (SELECT m.name_id, m.mention, count(*) AS times FROM (SELECT unnest(mentions) AS m FROM _photos) GROUP BY ALL)
GROUP BY name_id
),
_edits AS (
WITH RECURSIVE
    merges AS (SELECT other_id, arg_max(person_id, sequence) AS person_id FROM _decisions WHERE kind = 'merge' GROUP BY 1),
    chain(old_id, person_id, steps) AS (
        SELECT DISTINCT unnest([person_id, if(kind = 'merge', other_id, person_id)]) AS id, id, 0
        FROM _decisions WHERE person_id IS NOT NULL
        UNION ALL
        SELECT old_id, merges.person_id, steps + 1 FROM chain JOIN merges ON chain.person_id = other_id WHERE steps < 100
    ),
    called AS (
        SELECT person_id,
            arg_max(person, sequence) FILTER (kind = 'rename' AND stands) AS renamed,
            arg_min(if(kind = 'rename', other, person), sequence)
                FILTER (kind = 'rename' OR (stands AND (kind = 'alias' OR (kind = 'name' AND other IS NULL)))) AS written,
            arg_min(person, sequence) FILTER (stands) AS recorded
        FROM (SELECT *, sequence IN (SELECT sequence FROM _decisions) AS stands FROM _stored_decisions)
        GROUP BY person_id
    )
SELECT old_id, person_id, coalesce(renamed, written, s.person, recorded) AS person
FROM (SELECT old_id, arg_max(person_id, steps) AS person_id FROM chain GROUP BY 1)
JOIN called USING (person_id) LEFT JOIN _spellings s ON s.name_id = person_id
),
_people AS (
SELECT old_id, person_id, person FROM _edits
UNION ALL SELECT name_id, name_id, person FROM _spellings WHERE name_id NOT IN (SELECT old_id FROM _edits)
),
_on_faces AS (
SELECT coalesce(other_face.face_id, d.face_id) AS face_id, coalesce(other_face.photo_id, d.photo_id) AS photo_id,
    d.face_id AS decided_on, d.* EXCLUDE (face_id, photo_id)
FROM _decisions d LEFT JOIN _stored_twins own USING (face_id) LEFT JOIN _stored_twins other_face USING (twin_id)
WHERE d.face_id IS NOT NULL
),
_barred AS (
SELECT face_id, e.person_id, sequence
FROM _on_faces d JOIN _edits e ON d.person_id = old_id WHERE kind = 'reject'
),
_verdicts AS (
SELECT d.sequence, kind, face_id, photo_id, e.person_id, e.person, other_id AS name_id, other AS mention,
    decided_on, decided_at, context IS NOT DISTINCT FROM 'split' AS split
FROM (
    SELECT * FROM _on_faces WHERE kind IN ('name', 'nobody', 'not_a_face')
    QUALIFY sequence = max(sequence) OVER (PARTITION BY face_id)
) d
LEFT JOIN _edits e ON d.person_id = old_id
WHERE NOT EXISTS (
    SELECT 1 FROM _barred b WHERE (b.face_id, b.person_id) = (d.face_id, e.person_id) AND b.sequence > d.sequence
)
),
_faces AS (
SELECT * FROM _stored_faces
WHERE photo_id IN (SELECT photo_id FROM _photos)
    AND face_id NOT IN (SELECT face_id FROM _verdicts WHERE kind = 'not_a_face')
),
_meanings AS (
WITH said AS (
    SELECT sequence, other_id AS name_id, photo_id, context, person_id,
        narrowness: CASE WHEN photo_id IS NOT NULL THEN 2 WHEN context IS NOT NULL THEN 1 ELSE 0 END
    FROM _decisions WHERE kind IN ('alias', 'rename', 'not_a_person')
    UNION ALL SELECT sequence, name_id, photo_id, NULL, person_id, 2 FROM _verdicts WHERE name_id IS NOT NULL
)
FROM said
UNION ALL
SELECT sequence, r.name_id, r.photo_id, context, person_id, narrowness
FROM said JOIN _stored_respellings r ON said.name_id = former_id WHERE coalesce(said.photo_id = r.photo_id, true)
UNION ALL
SELECT sequence, r.name_id, r.photo_id, NULL, former_id, -1
FROM (SELECT sequence, photo_id, unnest([person_id, if(kind = 'merge', other_id, NULL)]) AS former_id FROM _decisions) d
JOIN _stored_respellings r USING (former_id) WHERE coalesce(d.photo_id = r.photo_id, true)
),
_erased AS (
WITH names AS (SELECT name_id, photo_id FROM _stored_suppressions WHERE kind = 'name')
FROM names
UNION ALL
SELECT r.name_id, r.photo_id
FROM names JOIN _stored_respellings r ON names.name_id = former_id WHERE coalesce(names.photo_id = r.photo_id, true)
),
_mentions AS (
WITH
    written AS (
        SELECT photo_id, caption, generate_subscripts(mentions, 1) AS position, unnest(mentions, recursive := true)
        FROM _photos
    ),
    applying AS (
        SELECT * FROM (
            SELECT m.*, caption FROM _meanings m JOIN _photos USING (photo_id)
            UNION ALL BY NAME
            SELECT m.* EXCLUDE (photo_id), w.photo_id, caption
            FROM _meanings m JOIN written w USING (name_id) WHERE m.photo_id IS NULL
        )
        WHERE context IS NULL OR contains(
            regexp_replace(' ' || lower(caption) || ' ', '[^\pL\pN]+', ' ', 'g'),
            regexp_replace(' ' || lower(context) || ' ', '[^\pL\pN]+', ' ', 'g')
        )
    ),
    meant AS (
        SELECT photo_id, name_id, arg_max(coalesce(person_id, 'nobody'), (narrowness, sequence)) AS alias_id
        FROM applying GROUP BY ALL
    )
SELECT photo_id, mention, name_id, position, pictured, place, "row", place_in_row, alias_id,
    coalesce(p.person_id, l.person_id) AS person_id, coalesce(p.person, l.person) AS person
FROM written w
LEFT JOIN meant USING (photo_id, name_id)
LEFT JOIN _current_links l USING (photo_id, name_id)
LEFT JOIN _people p ON old_id = coalesce(alias_id, l.person_id, name_id)
ANTI JOIN _erased USING (photo_id, name_id)
WHERE alias_id IS DISTINCT FROM 'nobody' AND name_id NOT IN (SELECT name_id FROM _erased WHERE photo_id IS NULL)
),
_regions AS (
SELECT face_id, photo_id, name_id
FROM (
    SELECT face_id, photo_id, r, name_id: r.name_id,
        shared: greatest(0, least(x + w, r.x + r.w) - greatest(x, r.x))::DOUBLE
            * greatest(0, least(y + h, r.y + r.h) - greatest(y, r.y)),
        overlap: shared / (w::DOUBLE * h + r.w::DOUBLE * r.h - shared)
    FROM (SELECT photo_id, unnest(regions) AS r FROM _photos) JOIN _stored_faces USING (photo_id)
)
WHERE overlap >= 0.25
QUALIFY row_number() OVER (PARTITION BY face_id ORDER BY overlap DESC, name_id) = 1
    AND row_number() OVER (PARTITION BY photo_id, r ORDER BY overlap DESC, face_id) = 1
),
_settled AS (
SELECT face_id, photo_id, 'editor' AS origin, person_id, person, name_id, coalesce(mention, person) AS mention, sequence,
    decided_on, split
FROM _verdicts
UNION ALL
SELECT face_id, photo_id, 'file', person_id, person, name_id, mention, NULL, NULL, false
FROM _regions JOIN _mentions USING (photo_id, name_id)
ANTI JOIN _verdicts USING (face_id) ANTI JOIN _barred USING (face_id, person_id)
ANTI JOIN _verdicts USING (photo_id, person_id)
),
_proposals AS (
SELECT p.* EXCLUDE (mention, person_id, person), m.mention, m.person_id, m.person
FROM _current_proposals p JOIN _mentions m USING (photo_id, name_id)
WHERE status <> 'settled'
    AND NOT EXISTS (SELECT 1 FROM _settled s WHERE s.face_id = p.face_id)
    AND NOT EXISTS (SELECT 1 FROM _settled s WHERE s.photo_id = p.photo_id AND s.person_id = m.person_id)
    AND NOT EXISTS (SELECT 1 FROM _barred b WHERE b.face_id = p.face_id AND b.person_id = m.person_id)
),
_names AS (
SELECT face_id, photo_id, origin, 1.0::DOUBLE AS confidence, mention, person_id, person, decided_on
FROM _settled WHERE person_id IS NOT NULL
UNION ALL BY NAME
SELECT face_id, photo_id, 'run' AS origin, confidence, mention, person_id, person,
    runner_up, runner_up_person_id, runner_up_confidence, face_share
FROM _proposals WHERE status IN ('given', 'fallback')
QUALIFY row_number() OVER (PARTITION BY photo_id, person_id ORDER BY confidence DESC, face_id) = 1
),
_lookalikes AS (
SELECT face_id, photo_id, p.person_id, p.person, confidence, instead_of
FROM _current_lookalikes l JOIN _people p ON l.person_id = old_id
SEMI JOIN _faces USING (face_id) ANTI JOIN _names USING (face_id)
WHERE NOT EXISTS (SELECT 1 FROM _barred b WHERE b.face_id = l.face_id AND b.person_id = p.person_id)
    AND NOT EXISTS (SELECT 1 FROM _mentions m WHERE m.photo_id = l.photo_id AND m.person_id = p.person_id)
    AND NOT EXISTS (SELECT 1 FROM _settled s WHERE s.photo_id = l.photo_id AND s.person_id = p.person_id)
QUALIFY row_number() OVER (PARTITION BY photo_id, p.person_id ORDER BY confidence DESC, face_id) = 1
)
FROM (
SELECT face_id, photo_id, path, person_id, person, confidence FROM _lookalikes JOIN _photos USING (photo_id)
);

CREATE OR REPLACE TEMP VIEW doubted_captions AS
WITH _files AS (
SELECT * FROM _stored_deliveries
WHERE photo_id IS NOT NULL AND sequence IN (SELECT max(sequence) FROM _stored_deliveries GROUP BY path)
),
_worded AS (
SELECT * FROM _stored_deliveries
WHERE sequence IN (
    SELECT arg_max(sequence, (caption IS NOT NULL, wording IS NOT NULL, worded_at, modified_at, sequence))
    FROM _files GROUP BY photo_id
)
),
_decisions AS (
SELECT * FROM _stored_decisions
WHERE kind <> 'undo' AND action_id NOT IN (SELECT undoes FROM _stored_decisions WHERE kind = 'undo')
),
_hidden AS (
WITH
    stopped AS (
        SELECT item_key, since, photo_id, coalesce(frame_id, photo_id) AS frame_id
        FROM (SELECT item_key, since, unnest(photos) AS photo_id FROM _stored_items WHERE status <> 'usable')
        LEFT JOIN _stored_copies USING (photo_id)
    ),
    covered AS (
        SELECT item_key, since, coalesce(c.photo_id, s.photo_id) AS photo_id
        FROM stopped s LEFT JOIN _stored_copies c USING (frame_id)
    )
SELECT DISTINCT item_key, photo_id FROM covered
WHERE item_key NOT IN (
    SELECT item_key FROM covered JOIN _decisions USING (photo_id) WHERE kind = 'restore' AND decided_at > since
)
),
_photos AS (
SELECT * FROM _worded WHERE photo_id NOT IN (SELECT photo_id FROM _hidden)
),
_spellings AS (
SELECT name_id, arg_max(mention, (
    mention <> lower(mention), mention <> upper(mention), NOT regexp_matches(mention, '\p{Lu}{3}'),
    NOT regexp_matches(mention, '[^\pL\pM .,''’-]'), mention <> strip_accents(mention), times, mention
)) AS person
FROM (SELECT m.name_id, m.mention, count(*) AS times FROM (SELECT unnest(mentions) AS m FROM _photos) GROUP BY ALL)
GROUP BY name_id
),
_edits AS (
WITH RECURSIVE
    merges AS (SELECT other_id, arg_max(person_id, sequence) AS person_id FROM _decisions WHERE kind = 'merge' GROUP BY 1),
    chain(old_id, person_id, steps) AS (
        SELECT DISTINCT unnest([person_id, if(kind = 'merge', other_id, person_id)]) AS id, id, 0
        FROM _decisions WHERE person_id IS NOT NULL
        UNION ALL
        SELECT old_id, merges.person_id, steps + 1 FROM chain JOIN merges ON chain.person_id = other_id WHERE steps < 100
    ),
    called AS (
        SELECT person_id,
            arg_max(person, sequence) FILTER (kind = 'rename' AND stands) AS renamed,
            arg_min(if(kind = 'rename', other, person), sequence)
                FILTER (kind = 'rename' OR (stands AND (kind = 'alias' OR (kind = 'name' AND other IS NULL)))) AS written,
            arg_min(person, sequence) FILTER (stands) AS recorded
        FROM (SELECT *, sequence IN (SELECT sequence FROM _decisions) AS stands FROM _stored_decisions)
        GROUP BY person_id
    )
SELECT old_id, person_id, coalesce(renamed, written, s.person, recorded) AS person
FROM (SELECT old_id, arg_max(person_id, steps) AS person_id FROM chain GROUP BY 1)
JOIN called USING (person_id) LEFT JOIN _spellings s ON s.name_id = person_id
),
_people AS (
SELECT old_id, person_id, person FROM _edits
UNION ALL SELECT name_id, name_id, person FROM _spellings WHERE name_id NOT IN (SELECT old_id FROM _edits)
),
_on_faces AS (
SELECT coalesce(other_face.face_id, d.face_id) AS face_id, coalesce(other_face.photo_id, d.photo_id) AS photo_id,
    d.face_id AS decided_on, d.* EXCLUDE (face_id, photo_id)
FROM _decisions d LEFT JOIN _stored_twins own USING (face_id) LEFT JOIN _stored_twins other_face USING (twin_id)
WHERE d.face_id IS NOT NULL
),
_barred AS (
SELECT face_id, e.person_id, sequence
FROM _on_faces d JOIN _edits e ON d.person_id = old_id WHERE kind = 'reject'
),
_verdicts AS (
SELECT d.sequence, kind, face_id, photo_id, e.person_id, e.person, other_id AS name_id, other AS mention,
    decided_on, decided_at, context IS NOT DISTINCT FROM 'split' AS split
FROM (
    SELECT * FROM _on_faces WHERE kind IN ('name', 'nobody', 'not_a_face')
    QUALIFY sequence = max(sequence) OVER (PARTITION BY face_id)
) d
LEFT JOIN _edits e ON d.person_id = old_id
WHERE NOT EXISTS (
    SELECT 1 FROM _barred b WHERE (b.face_id, b.person_id) = (d.face_id, e.person_id) AND b.sequence > d.sequence
)
),
_faces AS (
SELECT * FROM _stored_faces
WHERE photo_id IN (SELECT photo_id FROM _photos)
    AND face_id NOT IN (SELECT face_id FROM _verdicts WHERE kind = 'not_a_face')
),
_meanings AS (
WITH said AS (
    SELECT sequence, other_id AS name_id, photo_id, context, person_id,
        narrowness: CASE WHEN photo_id IS NOT NULL THEN 2 WHEN context IS NOT NULL THEN 1 ELSE 0 END
    FROM _decisions WHERE kind IN ('alias', 'rename', 'not_a_person')
    UNION ALL SELECT sequence, name_id, photo_id, NULL, person_id, 2 FROM _verdicts WHERE name_id IS NOT NULL
)
FROM said
UNION ALL
SELECT sequence, r.name_id, r.photo_id, context, person_id, narrowness
FROM said JOIN _stored_respellings r ON said.name_id = former_id WHERE coalesce(said.photo_id = r.photo_id, true)
UNION ALL
SELECT sequence, r.name_id, r.photo_id, NULL, former_id, -1
FROM (SELECT sequence, photo_id, unnest([person_id, if(kind = 'merge', other_id, NULL)]) AS former_id FROM _decisions) d
JOIN _stored_respellings r USING (former_id) WHERE coalesce(d.photo_id = r.photo_id, true)
),
_erased AS (
WITH names AS (SELECT name_id, photo_id FROM _stored_suppressions WHERE kind = 'name')
FROM names
UNION ALL
SELECT r.name_id, r.photo_id
FROM names JOIN _stored_respellings r ON names.name_id = former_id WHERE coalesce(names.photo_id = r.photo_id, true)
),
_mentions AS (
WITH
    written AS (
        SELECT photo_id, caption, generate_subscripts(mentions, 1) AS position, unnest(mentions, recursive := true)
        FROM _photos
    ),
    applying AS (
        SELECT * FROM (
            SELECT m.*, caption FROM _meanings m JOIN _photos USING (photo_id)
            UNION ALL BY NAME
            SELECT m.* EXCLUDE (photo_id), w.photo_id, caption
            FROM _meanings m JOIN written w USING (name_id) WHERE m.photo_id IS NULL
        )
        WHERE context IS NULL OR contains(
            regexp_replace(' ' || lower(caption) || ' ', '[^\pL\pN]+', ' ', 'g'),
            regexp_replace(' ' || lower(context) || ' ', '[^\pL\pN]+', ' ', 'g')
        )
    ),
    meant AS (
        SELECT photo_id, name_id, arg_max(coalesce(person_id, 'nobody'), (narrowness, sequence)) AS alias_id
        FROM applying GROUP BY ALL
    )
SELECT photo_id, mention, name_id, position, pictured, place, "row", place_in_row, alias_id,
    coalesce(p.person_id, l.person_id) AS person_id, coalesce(p.person, l.person) AS person
FROM written w
LEFT JOIN meant USING (photo_id, name_id)
LEFT JOIN _current_links l USING (photo_id, name_id)
LEFT JOIN _people p ON old_id = coalesce(alias_id, l.person_id, name_id)
ANTI JOIN _erased USING (photo_id, name_id)
WHERE alias_id IS DISTINCT FROM 'nobody' AND name_id NOT IN (SELECT name_id FROM _erased WHERE photo_id IS NULL)
),
_regions AS (
SELECT face_id, photo_id, name_id
FROM (
    SELECT face_id, photo_id, r, name_id: r.name_id,
        shared: greatest(0, least(x + w, r.x + r.w) - greatest(x, r.x))::DOUBLE
            * greatest(0, least(y + h, r.y + r.h) - greatest(y, r.y)),
        overlap: shared / (w::DOUBLE * h + r.w::DOUBLE * r.h - shared)
    FROM (SELECT photo_id, unnest(regions) AS r FROM _photos) JOIN _stored_faces USING (photo_id)
)
WHERE overlap >= 0.25
QUALIFY row_number() OVER (PARTITION BY face_id ORDER BY overlap DESC, name_id) = 1
    AND row_number() OVER (PARTITION BY photo_id, r ORDER BY overlap DESC, face_id) = 1
),
_settled AS (
SELECT face_id, photo_id, 'editor' AS origin, person_id, person, name_id, coalesce(mention, person) AS mention, sequence,
    decided_on, split
FROM _verdicts
UNION ALL
SELECT face_id, photo_id, 'file', person_id, person, name_id, mention, NULL, NULL, false
FROM _regions JOIN _mentions USING (photo_id, name_id)
ANTI JOIN _verdicts USING (face_id) ANTI JOIN _barred USING (face_id, person_id)
ANTI JOIN _verdicts USING (photo_id, person_id)
),
_proposals AS (
SELECT p.* EXCLUDE (mention, person_id, person), m.mention, m.person_id, m.person
FROM _current_proposals p JOIN _mentions m USING (photo_id, name_id)
WHERE status <> 'settled'
    AND NOT EXISTS (SELECT 1 FROM _settled s WHERE s.face_id = p.face_id)
    AND NOT EXISTS (SELECT 1 FROM _settled s WHERE s.photo_id = p.photo_id AND s.person_id = m.person_id)
    AND NOT EXISTS (SELECT 1 FROM _barred b WHERE b.face_id = p.face_id AND b.person_id = m.person_id)
),
_names AS (
SELECT face_id, photo_id, origin, 1.0::DOUBLE AS confidence, mention, person_id, person, decided_on
FROM _settled WHERE person_id IS NOT NULL
UNION ALL BY NAME
SELECT face_id, photo_id, 'run' AS origin, confidence, mention, person_id, person,
    runner_up, runner_up_person_id, runner_up_confidence, face_share
FROM _proposals WHERE status IN ('given', 'fallback')
QUALIFY row_number() OVER (PARTITION BY photo_id, person_id ORDER BY confidence DESC, face_id) = 1
),
_lookalikes AS (
SELECT face_id, photo_id, p.person_id, p.person, confidence, instead_of
FROM _current_lookalikes l JOIN _people p ON l.person_id = old_id
SEMI JOIN _faces USING (face_id) ANTI JOIN _names USING (face_id)
WHERE NOT EXISTS (SELECT 1 FROM _barred b WHERE b.face_id = l.face_id AND b.person_id = p.person_id)
    AND NOT EXISTS (SELECT 1 FROM _mentions m WHERE m.photo_id = l.photo_id AND m.person_id = p.person_id)
    AND NOT EXISTS (SELECT 1 FROM _settled s WHERE s.photo_id = l.photo_id AND s.person_id = p.person_id)
QUALIFY row_number() OVER (PARTITION BY photo_id, p.person_id ORDER BY confidence DESC, face_id) = 1
),
_doubted AS (
SELECT l.photo_id, path, caption, face_id, mention, l.person_id, l.person, confidence
FROM _lookalikes l JOIN _mentions m ON (m.photo_id, m.name_id) = (l.photo_id, instead_of)
JOIN _photos p ON p.photo_id = l.photo_id
WHERE confidence >= 0.9 AND face_id NOT IN (SELECT face_id FROM _settled)
)
FROM (
FROM _doubted
);

CREATE OR REPLACE TEMP VIEW inbox AS
WITH _files AS (
SELECT * FROM _stored_deliveries
WHERE photo_id IS NOT NULL AND sequence IN (SELECT max(sequence) FROM _stored_deliveries GROUP BY path)
),
_worded AS (
SELECT * FROM _stored_deliveries
WHERE sequence IN (
    SELECT arg_max(sequence, (caption IS NOT NULL, wording IS NOT NULL, worded_at, modified_at, sequence))
    FROM _files GROUP BY photo_id
)
),
_decisions AS (
SELECT * FROM _stored_decisions
WHERE kind <> 'undo' AND action_id NOT IN (SELECT undoes FROM _stored_decisions WHERE kind = 'undo')
),
_hidden AS (
WITH
    stopped AS (
        SELECT item_key, since, photo_id, coalesce(frame_id, photo_id) AS frame_id
        FROM (SELECT item_key, since, unnest(photos) AS photo_id FROM _stored_items WHERE status <> 'usable')
        LEFT JOIN _stored_copies USING (photo_id)
    ),
    covered AS (
        SELECT item_key, since, coalesce(c.photo_id, s.photo_id) AS photo_id
        FROM stopped s LEFT JOIN _stored_copies c USING (frame_id)
    )
SELECT DISTINCT item_key, photo_id FROM covered
WHERE item_key NOT IN (
    SELECT item_key FROM covered JOIN _decisions USING (photo_id) WHERE kind = 'restore' AND decided_at > since
)
),
_photos AS (
SELECT * FROM _worded WHERE photo_id NOT IN (SELECT photo_id FROM _hidden)
),
_spellings AS (
SELECT name_id, arg_max(mention, (
    mention <> lower(mention), mention <> upper(mention), NOT regexp_matches(mention, '\p{Lu}{3}'),
    NOT regexp_matches(mention, '[^\pL\pM .,''’-]'), mention <> strip_accents(mention), times, mention
)) AS person
FROM (SELECT m.name_id, m.mention, count(*) AS times FROM (SELECT unnest(mentions) AS m FROM _photos) GROUP BY ALL)
GROUP BY name_id
),
_edits AS (
WITH RECURSIVE
    merges AS (SELECT other_id, arg_max(person_id, sequence) AS person_id FROM _decisions WHERE kind = 'merge' GROUP BY 1),
    chain(old_id, person_id, steps) AS (
        SELECT DISTINCT unnest([person_id, if(kind = 'merge', other_id, person_id)]) AS id, id, 0
        FROM _decisions WHERE person_id IS NOT NULL
        UNION ALL
        SELECT old_id, merges.person_id, steps + 1 FROM chain JOIN merges ON chain.person_id = other_id WHERE steps < 100
    ),
    called AS (
        SELECT person_id,
            arg_max(person, sequence) FILTER (kind = 'rename' AND stands) AS renamed,
            arg_min(if(kind = 'rename', other, person), sequence)
                FILTER (kind = 'rename' OR (stands AND (kind = 'alias' OR (kind = 'name' AND other IS NULL)))) AS written,
            arg_min(person, sequence) FILTER (stands) AS recorded
        FROM (SELECT *, sequence IN (SELECT sequence FROM _decisions) AS stands FROM _stored_decisions)
        GROUP BY person_id
    )
SELECT old_id, person_id, coalesce(renamed, written, s.person, recorded) AS person
FROM (SELECT old_id, arg_max(person_id, steps) AS person_id FROM chain GROUP BY 1)
JOIN called USING (person_id) LEFT JOIN _spellings s ON s.name_id = person_id
),
_people AS (
SELECT old_id, person_id, person FROM _edits
UNION ALL SELECT name_id, name_id, person FROM _spellings WHERE name_id NOT IN (SELECT old_id FROM _edits)
),
_on_faces AS (
SELECT coalesce(other_face.face_id, d.face_id) AS face_id, coalesce(other_face.photo_id, d.photo_id) AS photo_id,
    d.face_id AS decided_on, d.* EXCLUDE (face_id, photo_id)
FROM _decisions d LEFT JOIN _stored_twins own USING (face_id) LEFT JOIN _stored_twins other_face USING (twin_id)
WHERE d.face_id IS NOT NULL
),
_barred AS (
SELECT face_id, e.person_id, sequence
FROM _on_faces d JOIN _edits e ON d.person_id = old_id WHERE kind = 'reject'
),
_verdicts AS (
SELECT d.sequence, kind, face_id, photo_id, e.person_id, e.person, other_id AS name_id, other AS mention,
    decided_on, decided_at, context IS NOT DISTINCT FROM 'split' AS split
FROM (
    SELECT * FROM _on_faces WHERE kind IN ('name', 'nobody', 'not_a_face')
    QUALIFY sequence = max(sequence) OVER (PARTITION BY face_id)
) d
LEFT JOIN _edits e ON d.person_id = old_id
WHERE NOT EXISTS (
    SELECT 1 FROM _barred b WHERE (b.face_id, b.person_id) = (d.face_id, e.person_id) AND b.sequence > d.sequence
)
),
_faces AS (
SELECT * FROM _stored_faces
WHERE photo_id IN (SELECT photo_id FROM _photos)
    AND face_id NOT IN (SELECT face_id FROM _verdicts WHERE kind = 'not_a_face')
),
_meanings AS (
WITH said AS (
    SELECT sequence, other_id AS name_id, photo_id, context, person_id,
        narrowness: CASE WHEN photo_id IS NOT NULL THEN 2 WHEN context IS NOT NULL THEN 1 ELSE 0 END
    FROM _decisions WHERE kind IN ('alias', 'rename', 'not_a_person')
    UNION ALL SELECT sequence, name_id, photo_id, NULL, person_id, 2 FROM _verdicts WHERE name_id IS NOT NULL
)
FROM said
UNION ALL
SELECT sequence, r.name_id, r.photo_id, context, person_id, narrowness
FROM said JOIN _stored_respellings r ON said.name_id = former_id WHERE coalesce(said.photo_id = r.photo_id, true)
UNION ALL
SELECT sequence, r.name_id, r.photo_id, NULL, former_id, -1
FROM (SELECT sequence, photo_id, unnest([person_id, if(kind = 'merge', other_id, NULL)]) AS former_id FROM _decisions) d
JOIN _stored_respellings r USING (former_id) WHERE coalesce(d.photo_id = r.photo_id, true)
),
_erased AS (
WITH names AS (SELECT name_id, photo_id FROM _stored_suppressions WHERE kind = 'name')
FROM names
UNION ALL
SELECT r.name_id, r.photo_id
FROM names JOIN _stored_respellings r ON names.name_id = former_id WHERE coalesce(names.photo_id = r.photo_id, true)
),
_mentions AS (
WITH
    written AS (
        SELECT photo_id, caption, generate_subscripts(mentions, 1) AS position, unnest(mentions, recursive := true)
        FROM _photos
    ),
    applying AS (
        SELECT * FROM (
            SELECT m.*, caption FROM _meanings m JOIN _photos USING (photo_id)
            UNION ALL BY NAME
            SELECT m.* EXCLUDE (photo_id), w.photo_id, caption
            FROM _meanings m JOIN written w USING (name_id) WHERE m.photo_id IS NULL
        )
        WHERE context IS NULL OR contains(
            regexp_replace(' ' || lower(caption) || ' ', '[^\pL\pN]+', ' ', 'g'),
            regexp_replace(' ' || lower(context) || ' ', '[^\pL\pN]+', ' ', 'g')
        )
    ),
    meant AS (
        SELECT photo_id, name_id, arg_max(coalesce(person_id, 'nobody'), (narrowness, sequence)) AS alias_id
        FROM applying GROUP BY ALL
    )
SELECT photo_id, mention, name_id, position, pictured, place, "row", place_in_row, alias_id,
    coalesce(p.person_id, l.person_id) AS person_id, coalesce(p.person, l.person) AS person
FROM written w
LEFT JOIN meant USING (photo_id, name_id)
LEFT JOIN _current_links l USING (photo_id, name_id)
LEFT JOIN _people p ON old_id = coalesce(alias_id, l.person_id, name_id)
ANTI JOIN _erased USING (photo_id, name_id)
WHERE alias_id IS DISTINCT FROM 'nobody' AND name_id NOT IN (SELECT name_id FROM _erased WHERE photo_id IS NULL)
),
_regions AS (
SELECT face_id, photo_id, name_id
FROM (
    SELECT face_id, photo_id, r, name_id: r.name_id,
        shared: greatest(0, least(x + w, r.x + r.w) - greatest(x, r.x))::DOUBLE
            * greatest(0, least(y + h, r.y + r.h) - greatest(y, r.y)),
        overlap: shared / (w::DOUBLE * h + r.w::DOUBLE * r.h - shared)
    FROM (SELECT photo_id, unnest(regions) AS r FROM _photos) JOIN _stored_faces USING (photo_id)
)
WHERE overlap >= 0.25
QUALIFY row_number() OVER (PARTITION BY face_id ORDER BY overlap DESC, name_id) = 1
    AND row_number() OVER (PARTITION BY photo_id, r ORDER BY overlap DESC, face_id) = 1
),
_settled AS (
SELECT face_id, photo_id, 'editor' AS origin, person_id, person, name_id, coalesce(mention, person) AS mention, sequence,
    decided_on, split
FROM _verdicts
UNION ALL
SELECT face_id, photo_id, 'file', person_id, person, name_id, mention, NULL, NULL, false
FROM _regions JOIN _mentions USING (photo_id, name_id)
ANTI JOIN _verdicts USING (face_id) ANTI JOIN _barred USING (face_id, person_id)
ANTI JOIN _verdicts USING (photo_id, person_id)
),
_proposals AS (
SELECT p.* EXCLUDE (mention, person_id, person), m.mention, m.person_id, m.person
FROM _current_proposals p JOIN _mentions m USING (photo_id, name_id)
WHERE status <> 'settled'
    AND NOT EXISTS (SELECT 1 FROM _settled s WHERE s.face_id = p.face_id)
    AND NOT EXISTS (SELECT 1 FROM _settled s WHERE s.photo_id = p.photo_id AND s.person_id = m.person_id)
    AND NOT EXISTS (SELECT 1 FROM _barred b WHERE b.face_id = p.face_id AND b.person_id = m.person_id)
),
_names AS (
SELECT face_id, photo_id, origin, 1.0::DOUBLE AS confidence, mention, person_id, person, decided_on
FROM _settled WHERE person_id IS NOT NULL
UNION ALL BY NAME
SELECT face_id, photo_id, 'run' AS origin, confidence, mention, person_id, person,
    runner_up, runner_up_person_id, runner_up_confidence, face_share
FROM _proposals WHERE status IN ('given', 'fallback')
QUALIFY row_number() OVER (PARTITION BY photo_id, person_id ORDER BY confidence DESC, face_id) = 1
),
_lookalikes AS (
SELECT face_id, photo_id, p.person_id, p.person, confidence, instead_of
FROM _current_lookalikes l JOIN _people p ON l.person_id = old_id
SEMI JOIN _faces USING (face_id) ANTI JOIN _names USING (face_id)
WHERE NOT EXISTS (SELECT 1 FROM _barred b WHERE b.face_id = l.face_id AND b.person_id = p.person_id)
    AND NOT EXISTS (SELECT 1 FROM _mentions m WHERE m.photo_id = l.photo_id AND m.person_id = p.person_id)
    AND NOT EXISTS (SELECT 1 FROM _settled s WHERE s.photo_id = l.photo_id AND s.person_id = p.person_id)
QUALIFY row_number() OVER (PARTITION BY photo_id, p.person_id ORDER BY confidence DESC, face_id) = 1
),
_doubted AS (
SELECT l.photo_id, path, caption, face_id, mention, l.person_id, l.person, confidence
FROM _lookalikes l JOIN _mentions m ON (m.photo_id, m.name_id) = (l.photo_id, instead_of)
JOIN _photos p ON p.photo_id = l.photo_id
WHERE confidence >= 0.9 AND face_id NOT IN (SELECT face_id FROM _settled)
)
FROM (
FROM (
    SELECT 'notice' AS kind, 'notice ' || item_key || ' ' || epoch_ms(since) AS key, photo_id, NULL AS face_id, path,
        'Notice for ' || item_id || ', but ' || doubt || ': ' || reason AS text
    FROM _stored_items i
    WHERE doubt IS NOT NULL AND (status = 'usable' OR photo_id IS NULL OR (
        item_key IN (SELECT item_key FROM _hidden) AND photo_id NOT IN (SELECT photo_id FROM _stored_copies)
    ))
    UNION ALL
    SELECT 'second look', 'second look ' || face_id || ' ' || wording, photo_id, face_id, path,
        'An editor named ' || person || ', whom the corrected caption does not: ' || coalesce(caption, '')
    FROM _verdicts v JOIN _photos USING (photo_id)
    WHERE kind = 'name' AND notice = 'correction' AND decided_at < worded_at
        AND NOT EXISTS (SELECT 1 FROM _mentions m WHERE m.photo_id = v.photo_id AND m.person_id = v.person_id)
    UNION ALL
    SELECT 'doubted caption', 'doubted caption ' || face_id || ' ' || mention, photo_id, face_id, path,
        'The caption has ' || mention || ', and the face looks like ' || person || '.'
    FROM _doubted
)
WHERE key NOT IN (SELECT other FROM _decisions WHERE kind = 'dismiss')
);

CREATE OR REPLACE TEMP VIEW runs AS
SELECT run_id, created_at, method, metric_id, features, priors, min_confidence, nightly,
    run_id IN (SELECT run_id FROM _current_run) AS is_current, builds_on
FROM _stored_runs;

CREATE OR REPLACE TEMP VIEW metrics AS
SELECT metric_id, created_at, kind, features, pairs, note, settings FROM _stored_metrics;

CREATE OR REPLACE TEMP VIEW embeddings AS
WITH _files AS (
SELECT * FROM _stored_deliveries
WHERE photo_id IS NOT NULL AND sequence IN (SELECT max(sequence) FROM _stored_deliveries GROUP BY path)
),
_worded AS (
SELECT * FROM _stored_deliveries
WHERE sequence IN (
    SELECT arg_max(sequence, (caption IS NOT NULL, wording IS NOT NULL, worded_at, modified_at, sequence))
    FROM _files GROUP BY photo_id
)
),
_decisions AS (
SELECT * FROM _stored_decisions
WHERE kind <> 'undo' AND action_id NOT IN (SELECT undoes FROM _stored_decisions WHERE kind = 'undo')
),
_hidden AS (
WITH
    stopped AS (
        SELECT item_key, since, photo_id, coalesce(frame_id, photo_id) AS frame_id
        FROM (SELECT item_key, since, unnest(photos) AS photo_id FROM _stored_items WHERE status <> 'usable')
        LEFT JOIN _stored_copies USING (photo_id)
    ),
    covered AS (
        SELECT item_key, since, coalesce(c.photo_id, s.photo_id) AS photo_id
        FROM stopped s LEFT JOIN _stored_copies c USING (frame_id)
    )
SELECT DISTINCT item_key, photo_id FROM covered
WHERE item_key NOT IN (
    SELECT item_key FROM covered JOIN _decisions USING (photo_id) WHERE kind = 'restore' AND decided_at > since
)
),
_photos AS (
SELECT * FROM _worded WHERE photo_id NOT IN (SELECT photo_id FROM _hidden)
),
_spellings AS (
SELECT name_id, arg_max(mention, (
    mention <> lower(mention), mention <> upper(mention), NOT regexp_matches(mention, '\p{Lu}{3}'),
    NOT regexp_matches(mention, '[^\pL\pM .,''’-]'), mention <> strip_accents(mention), times, mention
)) AS person
FROM (SELECT m.name_id, m.mention, count(*) AS times FROM (SELECT unnest(mentions) AS m FROM _photos) GROUP BY ALL)
GROUP BY name_id
),
_edits AS (
WITH RECURSIVE
    merges AS (SELECT other_id, arg_max(person_id, sequence) AS person_id FROM _decisions WHERE kind = 'merge' GROUP BY 1),
    chain(old_id, person_id, steps) AS (
        SELECT DISTINCT unnest([person_id, if(kind = 'merge', other_id, person_id)]) AS id, id, 0
        FROM _decisions WHERE person_id IS NOT NULL
        UNION ALL
        SELECT old_id, merges.person_id, steps + 1 FROM chain JOIN merges ON chain.person_id = other_id WHERE steps < 100
    ),
    called AS (
        SELECT person_id,
            arg_max(person, sequence) FILTER (kind = 'rename' AND stands) AS renamed,
            arg_min(if(kind = 'rename', other, person), sequence)
                FILTER (kind = 'rename' OR (stands AND (kind = 'alias' OR (kind = 'name' AND other IS NULL)))) AS written,
            arg_min(person, sequence) FILTER (stands) AS recorded
        FROM (SELECT *, sequence IN (SELECT sequence FROM _decisions) AS stands FROM _stored_decisions)
        GROUP BY person_id
    )
SELECT old_id, person_id, coalesce(renamed, written, s.person, recorded) AS person
FROM (SELECT old_id, arg_max(person_id, steps) AS person_id FROM chain GROUP BY 1)
JOIN called USING (person_id) LEFT JOIN _spellings s ON s.name_id = person_id
),
_on_faces AS (
SELECT coalesce(other_face.face_id, d.face_id) AS face_id, coalesce(other_face.photo_id, d.photo_id) AS photo_id,
    d.face_id AS decided_on, d.* EXCLUDE (face_id, photo_id)
FROM _decisions d LEFT JOIN _stored_twins own USING (face_id) LEFT JOIN _stored_twins other_face USING (twin_id)
WHERE d.face_id IS NOT NULL
),
_barred AS (
SELECT face_id, e.person_id, sequence
FROM _on_faces d JOIN _edits e ON d.person_id = old_id WHERE kind = 'reject'
),
_verdicts AS (
SELECT d.sequence, kind, face_id, photo_id, e.person_id, e.person, other_id AS name_id, other AS mention,
    decided_on, decided_at, context IS NOT DISTINCT FROM 'split' AS split
FROM (
    SELECT * FROM _on_faces WHERE kind IN ('name', 'nobody', 'not_a_face')
    QUALIFY sequence = max(sequence) OVER (PARTITION BY face_id)
) d
LEFT JOIN _edits e ON d.person_id = old_id
WHERE NOT EXISTS (
    SELECT 1 FROM _barred b WHERE (b.face_id, b.person_id) = (d.face_id, e.person_id) AND b.sequence > d.sequence
)
),
_faces AS (
SELECT * FROM _stored_faces
WHERE photo_id IN (SELECT photo_id FROM _photos)
    AND face_id NOT IN (SELECT face_id FROM _verdicts WHERE kind = 'not_a_face')
)
FROM (
SELECT face_id, features, vector FROM _stored_vectors SEMI JOIN _faces USING (face_id)
);

CREATE OR REPLACE TEMP VIEW training_pairs AS
SELECT metric_id, face_a, face_b, same FROM _stored_pairs;

CREATE OR REPLACE TEMP VIEW suggested_keywords AS
WITH _files AS (
SELECT * FROM _stored_deliveries
WHERE photo_id IS NOT NULL AND sequence IN (SELECT max(sequence) FROM _stored_deliveries GROUP BY path)
),
_worded AS (
SELECT * FROM _stored_deliveries
WHERE sequence IN (
    SELECT arg_max(sequence, (caption IS NOT NULL, wording IS NOT NULL, worded_at, modified_at, sequence))
    FROM _files GROUP BY photo_id
)
),
_decisions AS (
SELECT * FROM _stored_decisions
WHERE kind <> 'undo' AND action_id NOT IN (SELECT undoes FROM _stored_decisions WHERE kind = 'undo')
),
_hidden AS (
WITH
    stopped AS (
        SELECT item_key, since, photo_id, coalesce(frame_id, photo_id) AS frame_id
        FROM (SELECT item_key, since, unnest(photos) AS photo_id FROM _stored_items WHERE status <> 'usable')
        LEFT JOIN _stored_copies USING (photo_id)
    ),
    covered AS (
        SELECT item_key, since, coalesce(c.photo_id, s.photo_id) AS photo_id
        FROM stopped s LEFT JOIN _stored_copies c USING (frame_id)
    )
SELECT DISTINCT item_key, photo_id FROM covered
WHERE item_key NOT IN (
    SELECT item_key FROM covered JOIN _decisions USING (photo_id) WHERE kind = 'restore' AND decided_at > since
)
),
_photos AS (
SELECT * FROM _worded WHERE photo_id NOT IN (SELECT photo_id FROM _hidden)
)
FROM (
SELECT photo_id, path, keyword, confidence
FROM _stored_suggestions JOIN _photos USING (photo_id) WHERE coalesce(len(keywords), 0) = 0
);

