-- Runs, what they were computed from, metrics and keywords.

-- The people whom each photo names: by its own spelling (`as_written`), by the current run's link, or by a settled
-- face.
CREATE VIEW _appearances AS
WITH own AS (
    SELECT photo_id, m.person_id AS linked_id, coalesce(e.person_id, written_id) AS person_id
    FROM _mentions m LEFT JOIN _edits e ON old_id = written_id
)
SELECT photo_id, person_id, true AS as_written FROM own
UNION ALL SELECT photo_id, linked_id, false FROM own WHERE linked_id <> person_id
UNION ALL SELECT photo_id, person_id, true FROM _settled WHERE person_id IS NOT NULL;

-- One hash for each fact that naming reads about a photo: `shown` for its names and faces, `settled` for decisions.
CREATE VIEW _digests AS
SELECT photo_id, coalesce(shown, 0) AS shown, coalesce(settled, 0) AS settled
FROM (
    SELECT photo_id, hash(coalesce(e.person_id, written_id), mention, position, pictured, place, "row", place_in_row) AS shown
    FROM _mentions LEFT JOIN _edits e ON old_id = written_id
    UNION ALL SELECT photo_id, hash(face_id) FROM _faces
    UNION ALL SELECT photo_id, hash(frame_id) FROM _stored_copies
    UNION ALL SELECT photo_id, hash(other_id) FROM _mentions JOIN _apart a ON a.person_id = written_id
    UNION ALL BY NAME SELECT photo_id, hash(face_id, person_id, split) AS settled FROM _settled
    UNION ALL BY NAME SELECT photo_id, hash(face_id, person_id, sequence) AS settled FROM _rejections JOIN _faces USING (face_id)
);

CREATE VIEW assignments AS
SELECT run_id, face_id, photo_id, mention, coalesce(e.person_id, p.person_id) AS person_id,
    coalesce(e.person, p.person) AS person, confidence,
    coalesce(r.person, runner_up) AS runner_up, runner_up_confidence, face_share, round(1 - face_share, 2) AS caption_share
FROM _all_proposals p LEFT JOIN _people e ON p.person_id = e.old_id LEFT JOIN _people r ON runner_up_person_id = r.old_id
WHERE status IN ('given', 'settled') AND photo_id NOT IN (SELECT photo_id FROM _hidden);

CREATE VIEW runs AS
SELECT run_id, created_at, method, metric_id, features, priors, min_confidence, nightly,
    run_id IN (SELECT run_id FROM _current_run) AS is_current, builds_on
FROM _stored_runs;

CREATE VIEW metrics AS
SELECT metric_id, created_at, kind, features, pairs, note, settings FROM _stored_metrics;

CREATE VIEW embeddings AS
SELECT face_id, features, vector FROM _stored_vectors SEMI JOIN _faces USING (face_id);

CREATE VIEW training_pairs AS
SELECT metric_id, face_a, face_b, same FROM _stored_pairs;

CREATE VIEW suggested_keywords AS
SELECT photo_id, path, keyword, confidence
FROM _stored_suggestions JOIN _photos USING (photo_id) WHERE coalesce(len(keywords), 0) = 0;
