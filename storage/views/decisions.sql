-- What editors have decided about people and faces.

CREATE VIEW decisions AS
SELECT action_id, decided_at, editor, kind, face_id, photo_id, person_id, person, other, context, external_id,
    undoes, action_id IN (SELECT undoes FROM _stored_decisions WHERE kind = 'undo') AS undone
FROM _stored_decisions;

-- Each name's best spelling. It prefers ordinary case, then no stray marks, then accents and apostrophes, and then the
-- commonest form.
CREATE VIEW _spellings AS
SELECT name_id, arg_max(mention, (
    mention <> lower(mention), mention <> upper(mention), NOT regexp_matches(mention, '\p{Lu}{3}'),
    NOT regexp_matches(mention, '[^\pL\pM .,''’-]'), mention <> strip_accents(mention),
    regexp_matches(mention, '\pL[''’]\pL'), times, mention
)) AS person
FROM (
    SELECT coalesce(m.family_id, m.name_id) AS name_id, m.mention, count(*) AS times
    FROM (SELECT unnest(mentions) AS m FROM _photos) GROUP BY ALL
)
GROUP BY name_id;

-- For each person whom a decision mentions (`old_id`): their present id after merges, and their display name. That is
-- their latest rename, or else the name that an editor first typed, or else their best spelling.
CREATE VIEW _edits AS
WITH RECURSIVE
    merges AS (SELECT other_id, arg_max(person_id, sequence) AS person_id FROM _decisions WHERE kind = 'merge' GROUP BY 1),
    chain(old_id, person_id, steps) AS (
        SELECT DISTINCT unnest([person_id, if(kind = 'merge', other_id, person_id)]) AS id, id, 0
        FROM _decisions WHERE person_id IS NOT NULL AND kind <> 'keep_apart'
        UNION ALL
        SELECT old_id, merges.person_id, steps + 1 FROM chain JOIN merges ON chain.person_id = other_id WHERE steps < 100
    ),
    called AS (
        SELECT person_id,
            arg_max(person, sequence) FILTER (kind = 'rename' AND in_force) AS renamed,
            -- A rename that is undone still tells what they were called before it.
            arg_min(if(kind = 'rename', other, person), sequence)
                FILTER (kind = 'rename' OR (in_force AND (kind = 'alias' OR (kind = 'name' AND other IS NULL)))) AS written,
            arg_min(person, sequence) FILTER (in_force) AS recorded
        FROM (SELECT *, sequence IN (SELECT sequence FROM _decisions) AS in_force FROM _stored_decisions)
        GROUP BY person_id
    )
SELECT old_id, person_id, coalesce(renamed, written, s.person, recorded) AS person
FROM (SELECT old_id, arg_max(person_id, steps) AS person_id FROM chain GROUP BY 1)
JOIN called USING (person_id) LEFT JOIN _spellings s ON s.name_id = person_id;

-- Everyone's present id and display name, by any id that they have had (`old_id`).
CREATE VIEW _people AS
SELECT old_id, person_id, person FROM _edits
UNION ALL SELECT name_id, name_id, person FROM _spellings WHERE name_id NOT IN (SELECT old_id FROM _edits);

-- The pairs of people whom an editor has declared different. Each pair is listed in both orders.
CREATE VIEW _apart AS
WITH pairs AS (
    SELECT coalesce(a.person_id, d.person_id) AS person_id, coalesce(b.person_id, other_id) AS other_id
    FROM _decisions d LEFT JOIN _edits a ON a.old_id = d.person_id LEFT JOIN _edits b ON b.old_id = other_id
    WHERE kind = 'keep_apart'
)
FROM pairs UNION SELECT other_id, person_id FROM pairs;

-- The decisions about faces. Each holds for the same face in the other copies of its photo.
-- Undoing a drawn face counts as marking it "not a face", and drawing the same box again cancels that mark.
CREATE VIEW _on_faces AS
FROM (
    SELECT coalesce(other_face.face_id, d.face_id) AS face_id, coalesce(other_face.photo_id, d.photo_id) AS photo_id,
        d.face_id AS decided_on, d.* EXCLUDE (face_id, photo_id)
    FROM _decisions d LEFT JOIN _stored_twins own USING (face_id) LEFT JOIN _stored_twins other_face USING (twin_id)
    WHERE d.face_id IS NOT NULL AND kind <> 'draw'
    UNION ALL BY NAME
    SELECT d.face_id, d.photo_id, d.face_id AS decided_on, 'not_a_face' AS kind, undo.sequence, undo.decided_at
    FROM _stored_decisions d JOIN _stored_decisions undo ON undo.undoes = d.action_id WHERE d.kind = 'draw'
) said
ANTI JOIN (FROM _decisions WHERE kind = 'draw') drawn
    ON drawn.face_id = said.face_id AND drawn.sequence > said.sequence AND said.kind = 'not_a_face';

-- The people whom a face must not be.
CREATE VIEW _rejections AS
SELECT face_id, e.person_id, sequence
FROM _on_faces d JOIN _edits e ON d.person_id = old_id WHERE kind = 'reject';

-- The latest decision about each face: a name, "nobody" or "not a face". A name that was later rejected is left out.
CREATE VIEW _face_decisions AS
SELECT d.sequence, kind, face_id, photo_id, e.person_id, e.person, other_id AS name_id, other AS mention,
    decided_on, decided_at, context IS NOT DISTINCT FROM 'split' AS split
FROM (
    SELECT * FROM _on_faces WHERE kind IN ('name', 'nobody', 'not_a_face')
    QUALIFY sequence = max(sequence) OVER (PARTITION BY face_id)
) d
LEFT JOIN _edits e ON d.person_id = old_id
WHERE NOT EXISTS (
    SELECT 1 FROM _rejections b WHERE (b.face_id, b.person_id) = (d.face_id, e.person_id) AND b.sequence > d.sequence
);

-- The mark that an exported sidecar puts on an editor's name. An ingest skips names that carry this archive's marks.
CREATE VIEW _signatures AS
SELECT sequence, 'Confirmed in Cutline at ' || make_timestamp(epoch_us(decided_at)) || ' UTC' AS signature
FROM _stored_decisions WHERE kind = 'name';

CREATE VIEW _external_ids AS
SELECT e.person_id, nullif(arg_max(external_id, sequence), '') AS external_id
FROM _decisions d JOIN _edits e ON d.person_id = old_id GROUP BY 1;
