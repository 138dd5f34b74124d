-- The name that each face has now.

-- The faces that an editor, or else their file's metadata, has settled. A null person_id means "none of the names".
-- Together with `_rejections`, this is the only statement of who wins. Naming, learning, exports, erasure and the
-- review page all read it.
CREATE VIEW _settled AS
SELECT face_id, photo_id, 'editor' AS origin, person_id, person, name_id, coalesce(mention, person) AS mention, sequence,
    decided_on, split
FROM _face_decisions
UNION ALL
SELECT face_id, photo_id, 'file', person_id, person, name_id, mention, NULL, NULL, false
FROM _regions JOIN _mentions USING (photo_id, name_id)
ANTI JOIN _face_decisions USING (face_id) ANTI JOIN _rejections USING (face_id, person_id)
ANTI JOIN _face_decisions USING (photo_id, person_id);

-- The current run's proposed names that still apply: the photo still has the mention, and no decision contradicts it.
CREATE VIEW _proposals AS
SELECT p.* EXCLUDE (mention, person_id, person), m.mention, m.person_id, m.person
FROM _current_proposals p JOIN _mentions m USING (photo_id, name_id)
WHERE status <> 'settled'
    AND NOT EXISTS (SELECT 1 FROM _settled s WHERE s.face_id = p.face_id)
    AND NOT EXISTS (SELECT 1 FROM _settled s WHERE s.photo_id = p.photo_id AND s.person_id = m.person_id)
    AND NOT EXISTS (SELECT 1 FROM _rejections b WHERE b.face_id = p.face_id AND b.person_id = m.person_id);

-- Each face's current name: the settled one, or else the run's. If a merge has given one person two faces of a photo,
-- the more confident one keeps the name.
CREATE VIEW _names AS
SELECT face_id, photo_id, origin, 1.0::DOUBLE AS confidence, mention, person_id, person, decided_on
FROM _settled WHERE person_id IS NOT NULL
UNION ALL BY NAME
SELECT face_id, photo_id, 'run' AS origin, confidence, mention, person_id, person,
    runner_up, runner_up_person_id, runner_up_confidence, face_share
FROM _proposals WHERE status IN ('given', 'fallback')
QUALIFY row_number() OVER (PARTITION BY photo_id, person_id ORDER BY confidence DESC, face_id) = 1;

CREATE VIEW named_faces AS
SELECT face_id, photo_id, path, source_id, caption, date, x, y, w, h, mention, n.person_id, n.person, confidence, origin,
    coalesce(r.person, runner_up) AS runner_up, runner_up_confidence, face_share, round(1 - face_share, 2) AS caption_share,
    decided_on, quality
FROM _names n JOIN _face_quality USING (face_id, photo_id) JOIN _photos USING (photo_id)
LEFT JOIN _people r ON r.old_id = runner_up_person_id;

-- Names that are too uncertain to give. The review queue asks an editor about them.
CREATE VIEW suggested_names AS
SELECT face_id, photo_id, path, source_id, caption, date, x, y, w, h, mention, person_id, person, confidence
FROM _proposals JOIN _stored_faces USING (face_id, photo_id) JOIN _photos USING (photo_id)
WHERE status = 'doubtful';

-- Everyone who is in a photo, by a named face or else by the caption, as when they are seen from behind. A name from a
-- list without a caption counts as 0.7, since about seven in ten of those are pictured.
CREATE VIEW _photo_people AS
SELECT photo_id, person_id, any_value(person) AS person, max(confidence) AS confidence, min(face_id) AS face_id
FROM (
    SELECT photo_id, person_id, person, confidence, face_id FROM _names
    UNION ALL BY NAME SELECT photo_id, person_id, person, confidence FROM _proposals
    UNION ALL BY NAME SELECT photo_id, person_id, person, round(coalesce(pictured::DOUBLE, 0.7), 2) AS confidence
    FROM _mentions ANTI JOIN _names USING (photo_id, person_id)
)
WHERE confidence >= 0.5 GROUP BY photo_id, person_id;

CREATE VIEW photo_people AS
SELECT photo_id, path, date, person_id, person, confidence, face_id FROM _photo_people JOIN _photos USING (photo_id);

CREATE VIEW caption_conflicts AS
SELECT photo_id, path, caption, m.mention, m.person, place, face_id
FROM _current_proposals JOIN _mentions m USING (photo_id, name_id) JOIN _photos USING (photo_id)
WHERE misplaced AND place IS NOT NULL;
