-- The views, over one `_stored_` view for each table of schema.py. A leading underscore means internal.

-- Files and photos

CREATE VIEW _files AS
SELECT * FROM _stored_deliveries
WHERE photo_id IS NOT NULL AND sequence IN (SELECT max(sequence) FROM _stored_deliveries GROUP BY path);

-- A photo's newest wording wins, and a file that says nothing never hides one that does.
CREATE VIEW _photos AS
SELECT * FROM _stored_deliveries
WHERE sequence IN (
    SELECT arg_max(sequence, (caption IS NOT NULL, wording IS NOT NULL, worded_at, modified_at, sequence))
    FROM _files GROUP BY photo_id
);

CREATE VIEW files AS
SELECT path, photo_id, caption, warning FROM _files;

CREATE VIEW photos AS
SELECT photo_id, path, source_id, caption, credit, date, width, height, ingested_at, keywords, extra
FROM _photos JOIN _stored_pictures USING (photo_id);

CREATE VIEW rejects AS
SELECT path, reason, rejected_at FROM _stored_rejects;

-- What editors have decided

CREATE VIEW _decisions AS
SELECT * FROM _stored_decisions
WHERE kind <> 'undo' AND action_id NOT IN (SELECT undoes FROM _stored_decisions WHERE kind = 'undo');

CREATE VIEW decisions AS
SELECT action_id, decided_at, editor, kind, face_id, photo_id, person_id, person, other, context, external_id,
    undoes, action_id IN (SELECT undoes FROM _stored_decisions WHERE kind = 'undo') AS undone
FROM _stored_decisions;

-- For each person whom a decision touches: who they are now, after merges and renames.
CREATE VIEW _edits AS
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

CREATE VIEW _rejections AS
SELECT face_id, e.person_id, sequence
FROM _decisions d JOIN _edits e ON d.person_id = old_id WHERE kind = 'reject';

-- The last word on a face, unless the name that it gave was rejected afterwards.
CREATE VIEW _verdicts AS
SELECT d.sequence, kind, face_id, photo_id, e.person_id, e.person, other_id, other
FROM (
    SELECT * FROM _decisions WHERE kind IN ('name', 'nobody', 'not_a_face')
    QUALIFY sequence = max(sequence) OVER (PARTITION BY face_id)
) d
LEFT JOIN _edits e ON d.person_id = old_id
WHERE NOT EXISTS (
    SELECT 1 FROM _rejections r WHERE (r.face_id, r.person_id) = (d.face_id, e.person_id) AND r.sequence > d.sequence
);

-- What an exported sidecar says of a name that an editor gave. By it, ingest knows this archive's own names.
CREATE VIEW _signatures AS
SELECT sequence, 'Confirmed in Cutline at ' || make_timestamp(epoch_us(decided_at)) || ' UTC' AS signature
FROM _stored_decisions WHERE kind = 'name';

-- Faces and mentions

CREATE VIEW _faces AS
SELECT * FROM _stored_faces
WHERE photo_id IN (SELECT photo_id FROM _files)
    AND face_id NOT IN (SELECT face_id FROM _verdicts WHERE kind = 'not_a_face');

CREATE VIEW faces AS
SELECT face_id, photo_id, x, y, w, h, score FROM _faces;

-- A mention is whom an editor said (the narrowest alias, then the latest), else whom the run found, else itself.
CREATE VIEW _mentions AS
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

CREATE VIEW mentions AS
SELECT photo_id, mention, person_id, person, round(pictured::DOUBLE, 2) AS pictured, place FROM _mentions;

-- A face and a named region of its file, where each overlaps the other best.
CREATE VIEW _regions AS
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

-- Names

-- An editor's name, else the file's, else the run's. A name stands only while the photo still mentions it,
-- no editor has rejected it, and no other face of the photo has a better claim to that person.
CREATE VIEW _names AS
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

CREATE VIEW named_faces AS
SELECT face_id, photo_id, path, source_id, caption, date, x, y, w, h, mention, person_id, person, confidence, origin,
    runner_up, runner_up_confidence, face_share, round(1 - face_share, 2) AS caption_share
FROM _names JOIN _stored_faces USING (face_id, photo_id) JOIN _photos USING (photo_id);

CREATE VIEW people AS
SELECT person_id, min(person) AS person, any_value(external_id) AS external_id
FROM (SELECT person_id, person FROM _mentions UNION ALL SELECT person_id, person FROM _verdicts SEMI JOIN _files USING (photo_id) WHERE kind = 'name')
LEFT JOIN (
    SELECT e.person_id, arg_max(external_id, sequence) AS external_id
    FROM _decisions d JOIN _edits e ON d.person_id = old_id GROUP BY 1
) USING (person_id)
GROUP BY person_id;

CREATE VIEW assignments AS
SELECT run_id, face_id, photo_id, mention, coalesce(e.person_id, p.person_id) AS person_id,
    coalesce(e.person, p.person) AS person, confidence,
    runner_up, runner_up_confidence, face_share, round(1 - face_share, 2) AS caption_share
FROM _stored_proposals p LEFT JOIN _edits e ON p.person_id = old_id WHERE status IN ('given', 'settled');

CREATE VIEW caption_conflicts AS
SELECT photo_id, path, caption, m.mention, m.person, place, face_id
FROM _current_proposals JOIN _mentions m USING (photo_id, name_id) JOIN _photos USING (photo_id)
WHERE misplaced AND place IS NOT NULL;

-- Runs, metrics and keywords

CREATE VIEW runs AS
SELECT run_id, created_at, method, metric_id, features, priors, min_confidence, nightly,
    run_id IN (SELECT run_id FROM _current_run) AS is_current
FROM _stored_runs;

CREATE VIEW metrics AS
SELECT metric_id, created_at, kind, features, pairs, note FROM _stored_metrics;

CREATE VIEW suggested_keywords AS
SELECT photo_id, path, keyword, confidence
FROM _stored_suggestions JOIN _photos USING (photo_id) WHERE coalesce(len(keywords), 0) = 0;
