-- What waits for an editor: the queue, the inbox, lookalikes and possible duplicates.

-- The photos that wait for an editor, each with the faces to ask about. Of a photo's copies, only one is listed.
-- `doubt` is the number of its faces whose name an answer is expected to change.
-- `doubt_per_key` orders the queue. One key confirms all the likely names, and each other face takes a key of its own.
-- `undo_sequence` is set where an answer about one of those faces was undone, and orders such photos.
CREATE VIEW _queue AS
WITH
    undone AS (
        SELECT d.face_id, d.photo_id, max(undo.sequence) AS undo_sequence
        FROM _stored_decisions d JOIN _stored_decisions undo ON undo.undoes = d.action_id
        WHERE d.kind IN ('name', 'nobody', 'not_a_face') GROUP BY ALL
    ),
    -- An answer has taken a likely name off one face, so it may belong to another face of the photo.
    photos_with_a_freed_name AS (
        SELECT photo_id FROM (FROM _current_proposals SEMI JOIN _face_decisions USING (face_id) WHERE confidence >= 0.3) p
        JOIN (SELECT photo_id, name_id, person_id AS meant_id FROM _mentions) USING (photo_id, name_id)
        WHERE (photo_id, meant_id) NOT IN (SELECT (photo_id, person_id) FROM _settled WHERE person_id IS NOT NULL)
    ),
    without_a_proposal AS (
        FROM (
            SELECT face_id, photo_id FROM _stored_faces SEMI JOIN photos_with_a_freed_name USING (photo_id)
            UNION SELECT face_id, photo_id FROM undone SEMI JOIN _mentions USING (photo_id)
        )
        ANTI JOIN _settled USING (face_id) ANTI JOIN _rejections USING (face_id) ANTI JOIN _proposals USING (face_id)
    ),
    open_faces AS (
        SELECT face_id, photo_id,
            if(status = 'doubtful', confidence + coalesce(runner_up_confidence, 0), 1 - confidence) AS doubt,
            confidence >= 0.5 AS is_likely
        FROM _proposals
        -- Once an editor has answered for a photo, its unlikely names are not worth another key.
        WHERE status <> 'doubtful' OR doubt >= 0.1 OR photo_id NOT IN (SELECT photo_id FROM _face_decisions)
            OR face_id IN (SELECT face_id FROM undone)
        UNION ALL SELECT face_id, photo_id, 0.1, false FROM without_a_proposal
    ),
    in_a_later_copy AS (
        SELECT face_id FROM _stored_twins SEMI JOIN open_faces USING (face_id)
        QUALIFY photo_id > min(photo_id) OVER (PARTITION BY twin_id)
    )
SELECT photo_id, sum(doubt) AS doubt, max(undo_sequence) AS undo_sequence,
    sum(doubt) / greatest(max(is_likely::INTEGER) + count(*) FILTER (NOT is_likely AND doubt >= 0.1), 1) AS doubt_per_key,
    list(face_id) AS face_ids, arg_max(face_id, (coalesce(undo_sequence, 0), doubt, face_id)) AS first_face_id
FROM open_faces ANTI JOIN in_a_later_copy USING (face_id) LEFT JOIN undone USING (face_id, photo_id)
GROUP BY photo_id;

-- Two people who may be one. The first has more faces. Namesakes are two by an editor's choice, and are left out.
CREATE VIEW _possible_duplicates AS
WITH
    pairs AS (
        SELECT unnest([a.person_id, b.person_id]) AS person_id, unnest([b.person_id, a.person_id]) AS other_id, faces_agree
        FROM _current_duplicates d JOIN _people a ON a.old_id = d.person_id JOIN _people b ON b.old_id = other_id
    ),
    sides AS (
        SELECT person_id, min(person) AS person, count(face_id) AS faces
        FROM (SELECT person_id, person, face_id FROM _names UNION ALL SELECT person_id, person, NULL FROM _mentions)
        SEMI JOIN pairs USING (person_id) GROUP BY 1
    )
SELECT a.person_id, a.person, a.faces, other_id, b.person AS other, b.faces AS other_faces,
    bool_or(faces_agree) AS faces_agree
FROM pairs ANTI JOIN _apart USING (person_id, other_id)
JOIN sides a USING (person_id) JOIN sides b ON b.person_id = other_id
WHERE (a.faces, a.person_id) > (b.faces, other_id) AND a.person <> b.person
GROUP BY ALL;

CREATE VIEW possible_duplicates AS
FROM _possible_duplicates;

-- The faces that may be a namesake's, until an editor has decided on one of them.
CREATE VIEW _namesake_faces AS
SELECT face_id, photo_id, p.person_id, p.person
FROM _current_namesakes n JOIN _people p ON n.person_id = old_id SEMI JOIN _faces USING (face_id)
WHERE n.person_id NOT IN (SELECT person_id FROM _current_namesakes SEMI JOIN _on_faces USING (face_id));

CREATE VIEW _lookalikes AS
SELECT face_id, photo_id, p.person_id, p.person, confidence, instead_of
FROM _current_lookalikes l JOIN _people p ON l.person_id = old_id
SEMI JOIN _faces USING (face_id) ANTI JOIN _names USING (face_id)
WHERE NOT EXISTS (SELECT 1 FROM _rejections b WHERE b.face_id = l.face_id AND b.person_id = p.person_id)
    AND NOT EXISTS (SELECT 1 FROM _mentions m WHERE m.photo_id = l.photo_id AND m.person_id = p.person_id)
    AND NOT EXISTS (SELECT 1 FROM _settled s WHERE s.photo_id = l.photo_id AND s.person_id = p.person_id)
QUALIFY row_number() OVER (PARTITION BY photo_id, p.person_id ORDER BY confidence DESC, face_id) = 1;

CREATE VIEW lookalikes AS
SELECT face_id, photo_id, path, person_id, person, confidence FROM _lookalikes JOIN _photos USING (photo_id);

CREATE VIEW _doubted AS
SELECT l.photo_id, path, caption, face_id, mention, l.person_id, l.person, confidence
FROM _lookalikes l JOIN _mentions m ON (m.photo_id, m.name_id) = (l.photo_id, instead_of)
JOIN _photos p ON p.photo_id = l.photo_id
WHERE confidence >= 0.9 AND face_id NOT IN (SELECT face_id FROM _settled);

CREATE VIEW doubted_captions AS
FROM _doubted;

-- Each notice that an editor should see. A kill counts as matched also if its own picture is a copy of another photo.
CREATE VIEW _notices AS
SELECT 'notice ' || item_key || ' ' || epoch_ms(since) AS key, photo_id, path,
    status <> 'usable' AND (doubt IS NULL OR frame_id IS NOT NULL) AS matched,
    concat(
        coalesce(agency, 'The agency'),
        CASE status WHEN 'killed' THEN ' cancelled' WHEN 'withheld' THEN ' withheld' ELSE ' may have cancelled' END,
        if(matched OR status = 'usable', ' this picture', ' a picture'),
        ' (' || nullif(item_id, photo_id) || ')',
        CASE WHEN matched THEN '' WHEN status = 'usable' THEN ', which is still in use' ELSE ', but ' || doubt END,
        '. ',
        'The notice says: ' || nullif(reason, 'by its status')
    ) AS text
FROM _items LEFT JOIN _stored_copies USING (photo_id) WHERE since IS NOT NULL AND NOT restored;

-- What needs a human first. The copies of one picture share a row.
CREATE VIEW _inbox AS
SELECT kind, key, photo_id, face_id, path, trim(text) AS text, person_id, person
FROM (
    SELECT if(matched, 'kill', 'notice') AS kind, if(matched, 'kill ', '') || key AS key, photo_id, NULL AS face_id,
        path, text, NULL AS person_id, NULL AS person
    FROM _notices
    UNION ALL
    SELECT 'embargo', 'embargo ' || photo_id || ' ' || epoch_ms(since), photo_id, NULL, path,
        'This picture is under an embargo whose end could not be read, so it holds until an editor lifts it. '
            || concat_ws(' ', instructions, caption),
        NULL, NULL
    FROM _use_status JOIN _photos USING (photo_id) WHERE until IS NULL
    UNION ALL
    SELECT 'second look', 'second look ' || face_id || ' ' || metadata_hash, photo_id, face_id, path,
        'An editor named this face ' || person || ', but the agency has since corrected the caption to: '
            || coalesce(caption, ''),
        person_id, person
    FROM _face_decisions v JOIN _photos USING (photo_id)
    WHERE kind = 'name' AND notice = 'correction' AND decided_at < metadata_seen_at
        AND NOT EXISTS (SELECT 1 FROM _mentions m WHERE m.photo_id = v.photo_id AND m.person_id = v.person_id)
    UNION ALL
    SELECT 'doubted caption', 'doubted caption ' || face_id || ' ' || mention, photo_id, face_id, path,
        'The caption has ' || mention || ', and the face looks like ' || person || '.', person_id, person
    FROM _doubted
    UNION ALL
    SELECT 'namesake', 'namesake ' || person_id, min(photo_id), arg_min(face_id, photo_id), arg_min(path, photo_id),
        min(person) || ' may be two people: ' || count(*) || ' faces under that name are alike, and unlike the rest.',
        person_id, min(person)
    FROM _namesake_faces JOIN _photos USING (photo_id) GROUP BY person_id
)
LEFT JOIN _stored_copies USING (photo_id) LEFT JOIN (SELECT face_id, twin_id FROM _stored_twins) USING (face_id)
LEFT JOIN (SELECT DISTINCT other AS key, true AS dismissed FROM _decisions WHERE kind = 'dismiss') USING (key)
-- Each notice has a row of its own. Any other row asks the same question in each copy, so one answer serves for all.
WINDOW same_question AS (
    PARTITION BY kind, CASE kind
        WHEN 'embargo' THEN coalesce(frame_id, key)
        WHEN 'second look' THEN coalesce(twin_id, key)
        WHEN 'doubted caption' THEN coalesce(twin_id, key)
        ELSE key
    END
)
QUALIFY key = min(key) OVER same_question AND count(dismissed) OVER same_question = 0;

CREATE VIEW inbox AS
SELECT kind, key, photo_id, face_id, path, text FROM _inbox;
