-- Generated at each commit. Run it from this folder, or after SET file_search_path to this folder.

CREATE OR REPLACE TEMP VIEW _stored_pictures AS
SELECT * FROM read_parquet(['data/pictures/9d4a49430ad74906.parquet'], hive_partitioning = false, schema = MAP {'photo_id': {name: 'photo_id', type: 'VARCHAR', default_value: NULL}, 'width': {name: 'width', type: 'INTEGER', default_value: NULL}, 'height': {name: 'height', type: 'INTEGER', default_value: NULL}, 'orientation': {name: 'orientation', type: 'INTEGER', default_value: NULL}, 'ingested_at': {name: 'ingested_at', type: 'TIMESTAMPTZ', default_value: NULL}});

CREATE OR REPLACE TEMP VIEW _stored_deliveries AS
SELECT * FROM read_parquet(['data/deliveries/bbce1067342f46bb.parquet'], hive_partitioning = false, schema = MAP {'sequence': {name: 'sequence', type: 'BIGINT', default_value: NULL}, 'path': {name: 'path', type: 'VARCHAR', default_value: NULL}, 'stamp': {name: 'stamp', type: 'VARCHAR', default_value: NULL}, 'entry': {name: 'entry', type: 'VARCHAR', default_value: NULL}, 'photo_id': {name: 'photo_id', type: 'VARCHAR', default_value: NULL}, 'source_id': {name: 'source_id', type: 'VARCHAR', default_value: NULL}, 'caption': {name: 'caption', type: 'VARCHAR', default_value: NULL}, 'credit': {name: 'credit', type: 'VARCHAR', default_value: NULL}, 'date': {name: 'date', type: 'DATE', default_value: NULL}, 'keywords': {name: 'keywords', type: 'VARCHAR[]', default_value: NULL}, 'extra': {name: 'extra', type: 'MAP(VARCHAR, VARCHAR)', default_value: NULL}, 'names': {name: 'names', type: 'VARCHAR[]', default_value: NULL}, 'shown': {name: 'shown', type: 'VARCHAR[]', default_value: NULL}, 'regions': {name: 'regions', type: 'STRUCT(name VARCHAR, name_id VARCHAR, x INTEGER, y INTEGER, w INTEGER, h INTEGER)[]', default_value: NULL}, 'mentions': {name: 'mentions', type: 'STRUCT(mention VARCHAR, name_id VARCHAR, pictured FLOAT, place INTEGER)[]', default_value: NULL}, 'wording': {name: 'wording', type: 'VARCHAR', default_value: NULL}, 'worded_at': {name: 'worded_at', type: 'TIMESTAMPTZ', default_value: NULL}, 'modified_at': {name: 'modified_at', type: 'TIMESTAMPTZ', default_value: NULL}, 'warning': {name: 'warning', type: 'VARCHAR', default_value: NULL}});

CREATE OR REPLACE TEMP VIEW _stored_rejects AS
SELECT * FROM read_parquet(['data/rejects/4dcb356e87c4454f.parquet'], hive_partitioning = false, schema = MAP {'path': {name: 'path', type: 'VARCHAR', default_value: NULL}, 'source': {name: 'source', type: 'VARCHAR', default_value: NULL}, 'stamp': {name: 'stamp', type: 'VARCHAR', default_value: NULL}, 'entry': {name: 'entry', type: 'VARCHAR', default_value: NULL}, 'reason': {name: 'reason', type: 'VARCHAR', default_value: NULL}, 'rejected_at': {name: 'rejected_at', type: 'TIMESTAMPTZ', default_value: NULL}});

CREATE OR REPLACE TEMP VIEW _stored_faces AS
SELECT * FROM read_parquet(['data/faces/b0f34978e9114f04.parquet'], hive_partitioning = false, schema = MAP {'face_id': {name: 'face_id', type: 'VARCHAR', default_value: NULL}, 'photo_id': {name: 'photo_id', type: 'VARCHAR', default_value: NULL}, 'x': {name: 'x', type: 'INTEGER', default_value: NULL}, 'y': {name: 'y', type: 'INTEGER', default_value: NULL}, 'w': {name: 'w', type: 'INTEGER', default_value: NULL}, 'h': {name: 'h', type: 'INTEGER', default_value: NULL}, 'points': {name: 'points', type: 'FLOAT[]', default_value: NULL}, 'score': {name: 'score', type: 'FLOAT', default_value: NULL}});

CREATE OR REPLACE TEMP VIEW _stored_deep AS
SELECT * FROM read_parquet(['data/deep/96a97a9e1c3549f6.parquet'], hive_partitioning = false, schema = MAP {'face_id': {name: 'face_id', type: 'VARCHAR', default_value: NULL}, 'vector': {name: 'vector', type: 'FLOAT[]', default_value: NULL}});

CREATE OR REPLACE TEMP VIEW _stored_sift AS
SELECT NULL::VARCHAR AS "face_id", NULL::FLOAT[] AS "vector" WHERE false;

CREATE OR REPLACE TEMP VIEW _stored_lbp AS
SELECT NULL::VARCHAR AS "face_id", NULL::FLOAT[] AS "vector" WHERE false;

CREATE OR REPLACE TEMP VIEW _stored_metrics AS
SELECT NULL::VARCHAR AS "metric_id", NULL::VARCHAR AS "kind", NULL::VARCHAR AS "features", NULL::VARCHAR AS "space", NULL::TIMESTAMPTZ AS "created_at", NULL::BIGINT AS "pairs", NULL::BIGINT AS "archive_faces", NULL::BIGINT AS "archive_decisions", NULL::VARCHAR AS "note", NULL::VARCHAR[] AS "learned_from", NULL::STRUCT(name VARCHAR, shape INTEGER[], items FLOAT[])[] AS "arrays" WHERE false;

CREATE OR REPLACE TEMP VIEW _stored_runs AS
SELECT * FROM read_parquet(['data/runs/1862d36b862946d8.parquet', 'data/runs/6bf024705d264a73.parquet'], hive_partitioning = false, schema = MAP {'run_id': {name: 'run_id', type: 'VARCHAR', default_value: NULL}, 'created_at': {name: 'created_at', type: 'TIMESTAMPTZ', default_value: NULL}, 'method': {name: 'method', type: 'VARCHAR', default_value: NULL}, 'metric': {name: 'metric', type: 'VARCHAR', default_value: NULL}, 'metric_id': {name: 'metric_id', type: 'VARCHAR', default_value: NULL}, 'features': {name: 'features', type: 'VARCHAR', default_value: NULL}, 'priors': {name: 'priors', type: 'BOOLEAN', default_value: NULL}, 'min_confidence': {name: 'min_confidence', type: 'DOUBLE', default_value: NULL}, 'nightly': {name: 'nightly', type: 'BOOLEAN', default_value: NULL}, 'last_decision': {name: 'last_decision', type: 'BIGINT', default_value: NULL}, 'inputs': {name: 'inputs', type: 'VARCHAR', default_value: NULL}});

CREATE OR REPLACE TEMP VIEW _stored_links AS
SELECT NULL::VARCHAR AS "run_id", NULL::VARCHAR AS "photo_id", NULL::VARCHAR AS "name_id", NULL::VARCHAR AS "person_id", NULL::VARCHAR AS "person" WHERE false;

CREATE OR REPLACE TEMP VIEW _stored_proposals AS
SELECT * FROM read_parquet(['data/proposals/ed930dea453d46e1.parquet', 'data/proposals/05db8c8c40df4f41.parquet'], hive_partitioning = false, schema = MAP {'run_id': {name: 'run_id', type: 'VARCHAR', default_value: NULL}, 'face_id': {name: 'face_id', type: 'VARCHAR', default_value: NULL}, 'photo_id': {name: 'photo_id', type: 'VARCHAR', default_value: NULL}, 'mention': {name: 'mention', type: 'VARCHAR', default_value: NULL}, 'name_id': {name: 'name_id', type: 'VARCHAR', default_value: NULL}, 'person_id': {name: 'person_id', type: 'VARCHAR', default_value: NULL}, 'person': {name: 'person', type: 'VARCHAR', default_value: NULL}, 'status': {name: 'status', type: 'VARCHAR', default_value: NULL}, 'confidence': {name: 'confidence', type: 'DOUBLE', default_value: NULL}, 'runner_up_id': {name: 'runner_up_id', type: 'VARCHAR', default_value: NULL}, 'runner_up': {name: 'runner_up', type: 'VARCHAR', default_value: NULL}, 'runner_up_confidence': {name: 'runner_up_confidence', type: 'DOUBLE', default_value: NULL}, 'face_share': {name: 'face_share', type: 'DOUBLE', default_value: NULL}, 'misplaced': {name: 'misplaced', type: 'BOOLEAN', default_value: NULL}, 'usefulness': {name: 'usefulness', type: 'FLOAT', default_value: NULL}});

CREATE OR REPLACE TEMP VIEW _stored_decisions AS
SELECT * FROM read_parquet(['data/decisions/eb0e6d877c7c42ac.parquet', 'data/decisions/123e18445c064ac6.parquet', 'data/decisions/60b9921359634580.parquet'], hive_partitioning = false, schema = MAP {'sequence': {name: 'sequence', type: 'BIGINT', default_value: NULL}, 'action_id': {name: 'action_id', type: 'BIGINT', default_value: NULL}, 'decided_at': {name: 'decided_at', type: 'TIMESTAMPTZ', default_value: NULL}, 'editor': {name: 'editor', type: 'VARCHAR', default_value: NULL}, 'kind': {name: 'kind', type: 'VARCHAR', default_value: NULL}, 'face_id': {name: 'face_id', type: 'VARCHAR', default_value: NULL}, 'photo_id': {name: 'photo_id', type: 'VARCHAR', default_value: NULL}, 'person_id': {name: 'person_id', type: 'VARCHAR', default_value: NULL}, 'person': {name: 'person', type: 'VARCHAR', default_value: NULL}, 'other_id': {name: 'other_id', type: 'VARCHAR', default_value: NULL}, 'other': {name: 'other', type: 'VARCHAR', default_value: NULL}, 'context': {name: 'context', type: 'VARCHAR', default_value: NULL}, 'external_id': {name: 'external_id', type: 'VARCHAR', default_value: NULL}, 'undoes': {name: 'undoes', type: 'BIGINT', default_value: NULL}});

CREATE OR REPLACE TEMP VIEW _stored_suppressions AS
SELECT * FROM read_parquet(['data/suppressions/97c88e48f30e4798.parquet', 'data/suppressions/d5a60be1e2404c1c.parquet'], hive_partitioning = false, schema = MAP {'kind': {name: 'kind', type: 'VARCHAR', default_value: NULL}, 'suppressed_at': {name: 'suppressed_at', type: 'TIMESTAMPTZ', default_value: NULL}, 'photo_id': {name: 'photo_id', type: 'VARCHAR', default_value: NULL}, 'name': {name: 'name', type: 'VARCHAR', default_value: NULL}, 'name_id': {name: 'name_id', type: 'VARCHAR', default_value: NULL}, 'x': {name: 'x', type: 'INTEGER', default_value: NULL}, 'y': {name: 'y', type: 'INTEGER', default_value: NULL}, 'w': {name: 'w', type: 'INTEGER', default_value: NULL}, 'h': {name: 'h', type: 'INTEGER', default_value: NULL}});

CREATE OR REPLACE TEMP VIEW _stored_vocabulary AS
SELECT NULL::VARCHAR AS "kind", NULL::FLOAT[] AS "centre" WHERE false;

CREATE OR REPLACE TEMP VIEW _stored_scenes AS
SELECT NULL::VARCHAR AS "photo_id", NULL::FLOAT[] AS "vector" WHERE false;

CREATE OR REPLACE TEMP VIEW _stored_suggestions AS
SELECT NULL::VARCHAR AS "photo_id", NULL::VARCHAR AS "keyword", NULL::DOUBLE AS "confidence" WHERE false;

CREATE OR REPLACE TEMP VIEW _current_links AS
SELECT NULL::VARCHAR AS "run_id", NULL::VARCHAR AS "photo_id", NULL::VARCHAR AS "name_id", NULL::VARCHAR AS "person_id", NULL::VARCHAR AS "person" WHERE false;

CREATE OR REPLACE TEMP VIEW _current_proposals AS
SELECT * FROM read_parquet(['data/proposals/05db8c8c40df4f41.parquet'], hive_partitioning = false, schema = MAP {'run_id': {name: 'run_id', type: 'VARCHAR', default_value: NULL}, 'face_id': {name: 'face_id', type: 'VARCHAR', default_value: NULL}, 'photo_id': {name: 'photo_id', type: 'VARCHAR', default_value: NULL}, 'mention': {name: 'mention', type: 'VARCHAR', default_value: NULL}, 'name_id': {name: 'name_id', type: 'VARCHAR', default_value: NULL}, 'person_id': {name: 'person_id', type: 'VARCHAR', default_value: NULL}, 'person': {name: 'person', type: 'VARCHAR', default_value: NULL}, 'status': {name: 'status', type: 'VARCHAR', default_value: NULL}, 'confidence': {name: 'confidence', type: 'DOUBLE', default_value: NULL}, 'runner_up_id': {name: 'runner_up_id', type: 'VARCHAR', default_value: NULL}, 'runner_up': {name: 'runner_up', type: 'VARCHAR', default_value: NULL}, 'runner_up_confidence': {name: 'runner_up_confidence', type: 'DOUBLE', default_value: NULL}, 'face_share': {name: 'face_share', type: 'DOUBLE', default_value: NULL}, 'misplaced': {name: 'misplaced', type: 'BOOLEAN', default_value: NULL}, 'usefulness': {name: 'usefulness', type: 'FLOAT', default_value: NULL}});

CREATE OR REPLACE TEMP VIEW _current_run AS
SELECT 'run-2' AS run_id;

CREATE OR REPLACE TEMP VIEW _files AS
SELECT * FROM _stored_deliveries
WHERE photo_id IS NOT NULL AND sequence IN (SELECT max(sequence) FROM _stored_deliveries GROUP BY path);

CREATE OR REPLACE TEMP VIEW _photos AS
SELECT * FROM _stored_deliveries
WHERE sequence IN (
    SELECT arg_max(sequence, (caption IS NOT NULL, wording IS NOT NULL, worded_at, modified_at, sequence))
    FROM _files GROUP BY photo_id
);

CREATE OR REPLACE TEMP VIEW files AS
SELECT path, photo_id, caption, warning FROM _files;

CREATE OR REPLACE TEMP VIEW photos AS
SELECT photo_id, path, source_id, caption, credit, date, width, height, ingested_at, keywords, extra
FROM _photos JOIN _stored_pictures USING (photo_id);

CREATE OR REPLACE TEMP VIEW rejects AS
SELECT path, reason, rejected_at FROM _stored_rejects;

CREATE OR REPLACE TEMP VIEW _decisions AS
SELECT * FROM _stored_decisions
WHERE kind <> 'undo' AND action_id NOT IN (SELECT undoes FROM _stored_decisions WHERE kind = 'undo');

CREATE OR REPLACE TEMP VIEW decisions AS
SELECT action_id, decided_at, editor, kind, face_id, photo_id, person_id, person, other, context, external_id,
    undoes, action_id IN (SELECT undoes FROM _stored_decisions WHERE kind = 'undo') AS undone
FROM _stored_decisions;

CREATE OR REPLACE TEMP VIEW _edits AS
WITH RECURSIVE
    merges AS (SELECT other_id, arg_max(person_id, sequence) AS person_id FROM _decisions WHERE kind = 'merge' GROUP BY 1),
    chain(old_id, person_id, steps) AS (
        SELECT DISTINCT unnest([person_id, if(kind = 'merge', other_id, person_id)]) AS id, id, 0
        FROM _decisions WHERE person_id IS NOT NULL
        UNION ALL
        SELECT old_id, merges.person_id, steps + 1 FROM chain JOIN merges ON chain.person_id = other_id WHERE steps < 100
    ),
    first_names AS (
        SELECT person_id, arg_min(if(kind = 'rename', other, person), sequence) AS person FROM _stored_decisions GROUP BY 1
    ),
    renames AS (SELECT person_id, arg_max(person, sequence) AS person FROM _decisions WHERE kind = 'rename' GROUP BY 1)
SELECT old_id, person_id, coalesce(renames.person, first_names.person) AS person
FROM (SELECT old_id, arg_max(person_id, steps) AS person_id FROM chain GROUP BY 1)
JOIN first_names USING (person_id) LEFT JOIN renames USING (person_id);

CREATE OR REPLACE TEMP VIEW _rejections AS
SELECT face_id, e.person_id, sequence
FROM _decisions d JOIN _edits e ON d.person_id = old_id WHERE kind = 'reject';

CREATE OR REPLACE TEMP VIEW _verdicts AS
SELECT d.sequence, kind, face_id, photo_id, e.person_id, e.person, other_id, other
FROM (
    SELECT * FROM _decisions WHERE kind IN ('name', 'nobody', 'not_a_face')
    QUALIFY sequence = max(sequence) OVER (PARTITION BY face_id)
) d
LEFT JOIN _edits e ON d.person_id = old_id
WHERE NOT EXISTS (
    SELECT 1 FROM _rejections r WHERE (r.face_id, r.person_id) = (d.face_id, e.person_id) AND r.sequence > d.sequence
);

CREATE OR REPLACE TEMP VIEW _signatures AS
SELECT sequence, 'Confirmed in Cutline at ' || make_timestamp(epoch_us(decided_at)) || ' UTC' AS signature
FROM _stored_decisions WHERE kind = 'name';

CREATE OR REPLACE TEMP VIEW _faces AS
SELECT * FROM _stored_faces
WHERE photo_id IN (SELECT photo_id FROM _files)
    AND face_id NOT IN (SELECT face_id FROM _verdicts WHERE kind = 'not_a_face');

CREATE OR REPLACE TEMP VIEW faces AS
SELECT face_id, photo_id, x, y, w, h, score FROM _faces;

CREATE OR REPLACE TEMP VIEW _mentions AS
WITH
    written AS (
        SELECT photo_id, caption, generate_subscripts(mentions, 1) AS position, unnest(mentions, recursive := true)
        FROM _photos
    ),
    aliases AS (
        SELECT sequence, other_id AS name_id, photo_id, context, person_id FROM _decisions WHERE kind IN ('alias', 'rename')
        UNION ALL
        SELECT sequence, other_id, photo_id, NULL, person_id FROM _verdicts WHERE other_id IS NOT NULL
    ),
    matches AS (
        SELECT photo_id, name_id, person_id, 2 AS narrowness, sequence FROM aliases WHERE photo_id IS NOT NULL
        UNION ALL
        SELECT w.photo_id, name_id, person_id, (context IS NOT NULL)::INTEGER, sequence
        FROM aliases a JOIN written w USING (name_id)
        WHERE a.photo_id IS NULL AND (context IS NULL OR contains(lower(caption), lower(context)))
    ),
    aliased AS (SELECT photo_id, name_id, arg_max(person_id, (narrowness, sequence)) AS alias_id FROM matches GROUP BY ALL)
SELECT photo_id, mention, name_id, position, pictured, place, alias_id,
    coalesce(e.person_id, l.person_id, name_id) AS person_id, coalesce(e.person, l.person, mention) AS person
FROM written w
LEFT JOIN aliased USING (photo_id, name_id)
LEFT JOIN _current_links l USING (photo_id, name_id)
LEFT JOIN _edits e ON old_id = coalesce(alias_id, l.person_id, name_id)
WHERE name_id NOT IN (SELECT name_id FROM _stored_suppressions WHERE kind = 'name' AND photo_id IS NULL)
    AND NOT EXISTS (SELECT 1 FROM _stored_suppressions s WHERE (s.photo_id, s.name_id) = (w.photo_id, w.name_id));

CREATE OR REPLACE TEMP VIEW mentions AS
SELECT photo_id, mention, person_id, person, round(pictured::DOUBLE, 2) AS pictured, place FROM _mentions;

CREATE OR REPLACE TEMP VIEW _regions AS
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
    AND row_number() OVER (PARTITION BY photo_id, r ORDER BY overlap DESC, face_id) = 1;

CREATE OR REPLACE TEMP VIEW _names AS
WITH
    claims AS (
        SELECT face_id, photo_id, name_id, 'file' AS origin, 1.0::DOUBLE AS confidence FROM _regions
        UNION ALL BY NAME
        SELECT face_id, photo_id, name_id, 'run' AS origin, confidence, runner_up, runner_up_confidence, face_share
        FROM _current_proposals WHERE status IN ('given', 'fallback') AND face_id NOT IN (SELECT face_id FROM _regions)
    ),
    standing AS (
        SELECT claims.* EXCLUDE (name_id), mention, person_id, person
        FROM claims JOIN _mentions USING (photo_id, name_id)
        ANTI JOIN _verdicts USING (face_id)
        ANTI JOIN _rejections USING (face_id, person_id)
        ANTI JOIN _verdicts USING (photo_id, person_id)
        QUALIFY origin = 'file' OR row_number() OVER (PARTITION BY photo_id, person_id ORDER BY origin, confidence DESC, face_id) = 1
    )
SELECT * FROM standing
UNION ALL BY NAME
SELECT face_id, photo_id, 'editor' AS origin, 1.0::DOUBLE AS confidence, coalesce(other, person) AS mention, person_id, person
FROM _verdicts WHERE kind = 'name';

CREATE OR REPLACE TEMP VIEW named_faces AS
SELECT face_id, photo_id, path, source_id, caption, date, x, y, w, h, mention, person_id, person, confidence, origin,
    runner_up, runner_up_confidence, face_share, round(1 - face_share, 2) AS caption_share
FROM _names JOIN _stored_faces USING (face_id, photo_id) JOIN _photos USING (photo_id);

CREATE OR REPLACE TEMP VIEW people AS
SELECT person_id, min(person) AS person, any_value(external_id) AS external_id
FROM (SELECT person_id, person FROM _mentions UNION ALL SELECT person_id, person FROM _verdicts SEMI JOIN _files USING (photo_id) WHERE kind = 'name')
LEFT JOIN (
    SELECT e.person_id, arg_max(external_id, sequence) AS external_id
    FROM _decisions d JOIN _edits e ON d.person_id = old_id GROUP BY 1
) USING (person_id)
GROUP BY person_id;

CREATE OR REPLACE TEMP VIEW assignments AS
SELECT run_id, face_id, photo_id, mention, coalesce(e.person_id, p.person_id) AS person_id,
    coalesce(e.person, p.person) AS person, confidence,
    runner_up, runner_up_confidence, face_share, round(1 - face_share, 2) AS caption_share
FROM _stored_proposals p LEFT JOIN _edits e ON p.person_id = old_id WHERE status IN ('given', 'settled');

CREATE OR REPLACE TEMP VIEW caption_conflicts AS
SELECT photo_id, path, caption, m.mention, m.person, place, face_id
FROM _current_proposals JOIN _mentions m USING (photo_id, name_id) JOIN _photos USING (photo_id)
WHERE misplaced AND place IS NOT NULL;

CREATE OR REPLACE TEMP VIEW runs AS
SELECT run_id, created_at, method, metric_id, features, priors, min_confidence, nightly,
    run_id IN (SELECT run_id FROM _current_run) AS is_current
FROM _stored_runs;

CREATE OR REPLACE TEMP VIEW metrics AS
SELECT metric_id, created_at, kind, features, pairs, note FROM _stored_metrics;

CREATE OR REPLACE TEMP VIEW suggested_keywords AS
SELECT photo_id, path, keyword, confidence
FROM _stored_suggestions JOIN _photos USING (photo_id) WHERE coalesce(len(keywords), 0) = 0;

