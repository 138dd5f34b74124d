-- The views, over one `_stored_` view for each table of schema.py. A leading underscore means internal.

-- Files and photos

-- The photos that editors have withdrawn, and their copies.
CREATE VIEW _withdrawn AS
SELECT coalesce(copy.photo_id, s.photo_id) AS photo_id, min(suppressed_at) AS withdrawn_at,
    arg_min(editor, suppressed_at) AS editor
FROM _stored_suppressions s LEFT JOIN _stored_copies USING (photo_id) LEFT JOIN _stored_copies copy USING (frame_id)
WHERE kind = 'photo' GROUP BY 1;

CREATE VIEW withdrawals AS
FROM _withdrawn;

-- The latest delivery at each path. A photo whose only file was overwritten by another picture keeps its last delivery,
-- under a path at which there is no file. Its old path would lead to someone else's face.
CREATE VIEW _files AS
WITH
    latest AS (
        SELECT max(sequence) AS sequence, arg_max_null(photo_id, sequence) AS photo_id
        FROM _stored_deliveries GROUP BY path
    ),
    kept AS (
        SELECT sequence, false AS overwritten FROM latest
        UNION ALL
        SELECT max(sequence), true FROM _stored_deliveries ANTI JOIN latest USING (photo_id) GROUP BY photo_id
    )
SELECT d.* REPLACE (if(overwritten, path || '#replaced-' || photo_id[:8], path) AS path)
FROM _stored_deliveries d JOIN kept USING (sequence) ANTI JOIN _withdrawn USING (photo_id)
WHERE photo_id IS NOT NULL;

-- A photo's newest wording wins, and a file that says nothing never hides one that does.
-- The metadata's date wins over the caption's, unless it is one that clocks and programs write when they have none.
CREATE VIEW _worded AS
WITH newest AS (
    SELECT unnest(arg_max(
        {sequence: sequence, current_path: path},
        (caption IS NOT NULL, wording IS NOT NULL, worded_at, modified_at, sequence)
    ))
    FROM _files GROUP BY photo_id
)
SELECT d.* EXCLUDE (by_caption) REPLACE (current_path AS path, if(by_caption, caption_date, date) AS date),
    CASE WHEN NOT by_caption THEN 'metadata' WHEN caption_date IS NOT NULL THEN 'caption' END AS date_source
FROM (
    SELECT *, date IS NULL OR year(date) < 1826 OR (
        coalesce(caption_date <> date, false)
        AND (year(date) <= 1904 OR date IN ('1969-12-31', '1970-01-01', '1980-01-01', '2000-01-01'))
    ) AS by_caption
    FROM _stored_deliveries
) d
JOIN newest USING (sequence);

CREATE VIEW _decisions AS
SELECT * FROM _stored_decisions
WHERE kind <> 'undo' AND action_id NOT IN (SELECT undoes FROM _stored_decisions WHERE kind = 'undo');

-- Whether a photo may be used. `_use_status` is the answer, and every page and export takes it from there.

-- A restore lifts the notices that the editor could see: those received up to `lifts_until`.
CREATE VIEW _restores AS
SELECT photo_id, coalesce(frame_id, photo_id) AS frame_id, coalesce(lifts_until, decided_at) AS lifts_until
FROM _decisions LEFT JOIN _stored_copies USING (photo_id) WHERE kind = 'restore';

-- The frames of each killed or withheld item. A restore of any photo in them lifts the notice for the whole item.
CREATE VIEW _stopped_frames AS
WITH noticed AS (
    SELECT DISTINCT item_key, status, since, coalesce(frame_id, photo_id) AS frame_id
    FROM (SELECT item_key, status, since, unnest(photos) AS photo_id FROM _stored_items WHERE status <> 'usable')
    LEFT JOIN _stored_copies USING (photo_id)
)
FROM noticed
WHERE item_key NOT IN (SELECT item_key FROM noticed JOIN _restores USING (frame_id) WHERE lifts_until >= since);

-- The photos that are left out of the views, each with its strongest cause. A kill notice's own picture, which may be
-- only a card, is restored only by a decision on that very picture. Nothing restores a withdrawn photo.
CREATE VIEW _hidden AS
SELECT photo_id, status, item_key, since
FROM (
    SELECT photo_id, 'withdrawn' AS status, NULL AS item_key, withdrawn_at AS since FROM _withdrawn
    UNION ALL
    SELECT coalesce(photo_id, frame_id), status, item_key, since
    FROM _stopped_frames LEFT JOIN _stored_copies USING (frame_id)
    UNION ALL
    SELECT photo_id, 'killed', item_key, since
    FROM (SELECT item_key, since, unnest(cards) AS photo_id FROM _stored_items) ANTI JOIN _restores USING (photo_id)
)
QUALIFY row_number() OVER (
    PARTITION BY photo_id ORDER BY list_position(['withdrawn', 'killed', 'withheld'], status), since DESC, item_key
) = 1;

-- The latest end that any file of a photo, or of one of its copies, gives. A restore lifts only those without an end.
CREATE VIEW _embargoes AS
WITH stated AS (
    SELECT coalesce(frame_id, photo_id) AS frame_id, embargoed_until, worded_at AS since,
        embargoed_until > '9000-01-01' AS endless
    FROM _files LEFT JOIN _stored_copies USING (photo_id) WHERE embargoed_until IS NOT NULL
)
SELECT coalesce(photo_id, frame_id) AS photo_id, max(embargoed_until) AS embargoed_until, max(since) AS since,
    bool_or(endless) AS endless
FROM stated s LEFT JOIN _stored_copies USING (frame_id)
WHERE NOT EXISTS (SELECT 1 FROM _restores r WHERE r.frame_id = s.frame_id AND endless AND lifts_until >= since)
GROUP BY 1;

-- One row for each photo that may not be used now. `until` is null where only an editor or the agency can change that.
CREATE VIEW _use_status AS
SELECT photo_id, status, item_key, since, NULL::TIMESTAMPTZ AS until FROM _hidden
UNION ALL
SELECT photo_id, 'embargoed', NULL, since, if(endless, NULL, embargoed_until)
FROM _embargoes ANTI JOIN _hidden USING (photo_id) WHERE embargoed_until > now();

CREATE VIEW restricted_photos AS
SELECT photo_id, w.path, u.status, u.since, until, reason
FROM _use_status u JOIN _worded w USING (photo_id) LEFT JOIN _stored_items i ON i.item_key = u.item_key;

CREATE VIEW _photos AS
FROM _worded ANTI JOIN _hidden USING (photo_id);

CREATE VIEW files AS
SELECT path, photo_id, caption, warning FROM _files WHERE NOT contains(path, '#replaced-');

CREATE VIEW photos AS
SELECT photo_id, path, source_id, caption, credit, date, width, height, ingested_at, keywords, extra,
    headline, instructions, photographer, agency, city, country, coalesce(frame_id, photo_id) AS frame_id,
    date_source, e.embargoed_until, item_id AS agency_id, copyright, usage_terms
FROM _photos JOIN _stored_pictures USING (photo_id) LEFT JOIN _stored_copies USING (photo_id)
LEFT JOIN _embargoes e USING (photo_id);

-- An item is shown with a photo that has not been withdrawn, and is left out if all of its photos have been.
CREATE VIEW _items AS
WITH substitutes AS (
    SELECT item_key, max(photo_id) AS substitute
    FROM (SELECT item_key, unnest(photos) AS photo_id FROM (FROM _stored_items SEMI JOIN _withdrawn USING (photo_id)))
    ANTI JOIN _withdrawn USING (photo_id) GROUP BY 1
)
FROM (
    SELECT i.* REPLACE (coalesce(substitute, photo_id) AS photo_id),
        status <> 'usable' AND len(photos) > 0 AND item_key NOT IN (SELECT item_key FROM _stopped_frames) AS restored
    FROM _stored_items i LEFT JOIN substitutes USING (item_key)
)
ANTI JOIN _withdrawn USING (photo_id);

CREATE VIEW items AS
SELECT item_id, agency, version, if(restored, 'usable', status) AS status, photo_id,
    if(restored, 'restored by an editor', reason) AS reason
FROM _items;

CREATE VIEW rejects AS
SELECT path, reason, rejected_at FROM _stored_rejects;

-- What editors have decided

CREATE VIEW decisions AS
SELECT action_id, decided_at, editor, kind, face_id, photo_id, person_id, person, other, context, external_id,
    undoes, action_id IN (SELECT undoes FROM _stored_decisions WHERE kind = 'undo') AS undone
FROM _stored_decisions;

-- Each name's best spelling: in ordinary case, then without stray marks, then with its accents and apostrophes, then the commonest.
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

-- For each person whom a decision touches: who they are now, after merges, and what they are called. That is the
-- latest rename, else the name that an editor first wrote, else their best spelling.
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
            arg_max(person, sequence) FILTER (kind = 'rename' AND stands) AS renamed,
            -- A rename that is undone still tells what they were called before it.
            arg_min(if(kind = 'rename', other, person), sequence)
                FILTER (kind = 'rename' OR (stands AND (kind = 'alias' OR (kind = 'name' AND other IS NULL)))) AS written,
            arg_min(person, sequence) FILTER (stands) AS recorded
        FROM (SELECT *, sequence IN (SELECT sequence FROM _decisions) AS stands FROM _stored_decisions)
        GROUP BY person_id
    )
SELECT old_id, person_id, coalesce(renamed, written, s.person, recorded) AS person
FROM (SELECT old_id, arg_max(person_id, steps) AS person_id FROM chain GROUP BY 1)
JOIN called USING (person_id) LEFT JOIN _spellings s ON s.name_id = person_id;

-- Everyone's present id and one display name, by any id that they have had.
CREATE VIEW _people AS
SELECT old_id, person_id, person FROM _edits
UNION ALL SELECT name_id, name_id, person FROM _spellings WHERE name_id NOT IN (SELECT old_id FROM _edits);

-- The pairs of people who an editor says are two, both ways round.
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
CREATE VIEW _barred AS
SELECT face_id, e.person_id, sequence
FROM _on_faces d JOIN _edits e ON d.person_id = old_id WHERE kind = 'reject';

-- An editor's last word on a face, unless the name that it gave was rejected afterwards.
CREATE VIEW _verdicts AS
SELECT d.sequence, kind, face_id, photo_id, e.person_id, e.person, other_id AS name_id, other AS mention,
    decided_on, decided_at, context IS NOT DISTINCT FROM 'split' AS split
FROM (
    SELECT * FROM _on_faces WHERE kind IN ('name', 'nobody', 'not_a_face')
    QUALIFY sequence = max(sequence) OVER (PARTITION BY face_id)
) d
LEFT JOIN _edits e ON d.person_id = old_id
WHERE NOT EXISTS (
    SELECT 1 FROM _barred b WHERE (b.face_id, b.person_id) = (d.face_id, e.person_id) AND b.sequence > d.sequence
);

-- What an exported sidecar says of a name that an editor gave. By it, ingest knows this archive's own names.
CREATE VIEW _signatures AS
SELECT sequence, 'Confirmed in Cutline at ' || make_timestamp(epoch_us(decided_at)) || ' UTC' AS signature
FROM _stored_decisions WHERE kind = 'name';

-- Faces and mentions

CREATE VIEW _faces AS
SELECT * FROM _stored_faces
WHERE photo_id IN (SELECT photo_id FROM _photos)
    AND face_id NOT IN (SELECT face_id FROM _verdicts WHERE kind = 'not_a_face');

-- Each measure runs from 0 to 1, and its ends were set by eye.
-- `reliability` says how far a face's features can be trusted. It stops growing at 60 px, which is all an embedder needs.
-- `quality` says how good a picture of the person it is, so larger and sharper faces go on gaining.
CREATE VIEW _face_quality AS
SELECT face_id, photo_id, x, y, w, h, score, sharpness, turn, reliability,
    round(reliability * (0.4 + 0.6 * size) * (0.3 + 0.7 * focus) * (1 - 0.3 * turn), 3) AS quality
FROM (
    SELECT *,
        -- The points are x and y of the eyes (1 to 4), the nose (5, 6) and the mouth corners (7 to 10).
        eyes_x: points[3] - points[1],
        eyes_y: points[4] - points[2],
        nose_x: points[5] - (points[1] + points[3] + points[7] + points[9]) / 4,
        nose_y: points[6] - (points[2] + points[4] + points[8] + points[10]) / 4,
        -- In a profile, the nose is 0.7 eye distances from the middle of the eyes and mouth.
        turn: least(coalesce(abs(nose_x * eyes_x + nose_y * eyes_y) / (eyes_x ** 2 + eyes_y ** 2 + 1e-6), 0) / 0.7, 1),
        detected: greatest(least((score - 0.65) / 0.27, 1), 0), -- YuNet gives a clear face 0.92
        large_enough: greatest(least(log2(greatest(h, 1) / 12) / 2.3, 1), 0),
        reliability: detected * large_enough * (1 - 0.7 * turn ** 2),
        size: greatest(least(log2(greatest(h, 1) / 30) / 5, 1), 0), -- from 30 px to 960
        focus: greatest(least((coalesce(sharpness, -0.5) + 2) / 2, 1), 0)
    FROM _stored_faces
);

CREATE VIEW faces AS
SELECT face_id, photo_id, x, y, w, h, score, quality FROM _face_quality SEMI JOIN _faces USING (face_id);

-- What editors have said of a spelling: whom it means, or with no person_id, that it is nobody's name.
-- A spelling that a newer reader gave in its place inherits that, and stays the person who was decided on.
CREATE VIEW _meanings AS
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
JOIN _stored_respellings r USING (former_id) WHERE coalesce(d.photo_id = r.photo_id, true);

-- The spellings that `forget` has erased: from one photo, or with no photo_id, from all.
CREATE VIEW _erased AS
WITH names AS (SELECT name_id, photo_id FROM _stored_suppressions WHERE kind = 'name')
FROM names
UNION ALL
SELECT r.name_id, r.photo_id
FROM names JOIN _stored_respellings r ON names.name_id = former_id WHERE coalesce(names.photo_id = r.photo_id, true);

-- The full names that the current run has joined to another person's, in every photo.
CREATE VIEW _joined_spellings AS
SELECT written_id AS joined_id, min(person_id) AS into_id FROM _current_links WHERE whole GROUP BY 1;

-- A mention is whom an editor said (the narrowest word, then the latest), else whom the run found, else itself.
-- `written_id` is who it is without the run.
CREATE VIEW _mentions AS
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
        -- A context is whole words.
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
    coalesce(alias_id, family_id, name_id) AS written_id,
    coalesce(p.person_id, l.person_id) AS person_id, coalesce(p.person, l.person) AS person
FROM written w
LEFT JOIN meant USING (photo_id, name_id)
LEFT JOIN (SELECT photo_id, name_id, person_id, person FROM _current_links) l USING (photo_id, name_id)
LEFT JOIN _joined_spellings ON joined_id = coalesce(family_id, name_id)
LEFT JOIN _people p ON old_id = coalesce(alias_id, l.person_id, into_id, family_id, name_id)
ANTI JOIN _erased USING (photo_id, name_id)
WHERE alias_id IS DISTINCT FROM 'nobody' AND name_id NOT IN (SELECT name_id FROM _erased WHERE photo_id IS NULL);

CREATE VIEW mentions AS
SELECT photo_id, mention, person_id, person, round(pictured::DOUBLE, 2) AS pictured, place, "row", place_in_row
FROM _mentions;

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

-- What is settled of a face, by an editor or else by its file: its person, or with no person_id, that it has none.
-- With _barred, this is the one statement of who wins. Naming, learning, exports, erasing and the page all read it.
CREATE VIEW _settled AS
SELECT face_id, photo_id, 'editor' AS origin, person_id, person, name_id, coalesce(mention, person) AS mention, sequence,
    decided_on, split
FROM _verdicts
UNION ALL
SELECT face_id, photo_id, 'file', person_id, person, name_id, mention, NULL, NULL, false
FROM _regions JOIN _mentions USING (photo_id, name_id)
ANTI JOIN _verdicts USING (face_id) ANTI JOIN _barred USING (face_id, person_id)
ANTI JOIN _verdicts USING (photo_id, person_id);

-- Whom each photo names: `as_written`, and also whom the current run took that for. A settled face's person counts too.
CREATE VIEW _appearances AS
WITH own AS (
    SELECT photo_id, m.person_id AS linked_id, coalesce(e.person_id, written_id) AS person_id
    FROM _mentions m LEFT JOIN _edits e ON old_id = written_id
)
SELECT photo_id, person_id, true AS as_written FROM own
UNION ALL SELECT photo_id, linked_id, false FROM own WHERE linked_id <> person_id
UNION ALL SELECT photo_id, person_id, true FROM _settled WHERE person_id IS NOT NULL;

-- A hash of each thing that naming reads of a photo: its names and faces as `shown`, and what editors have `settled`.
CREATE VIEW _digests AS
SELECT photo_id, coalesce(shown, 0) AS shown, coalesce(settled, 0) AS settled
FROM (
    SELECT photo_id, hash(coalesce(e.person_id, written_id), mention, position, pictured, place, "row", place_in_row) AS shown
    FROM _mentions LEFT JOIN _edits e ON old_id = written_id
    UNION ALL SELECT photo_id, hash(face_id) FROM _faces
    UNION ALL SELECT photo_id, hash(frame_id) FROM _stored_copies
    UNION ALL SELECT photo_id, hash(other_id) FROM _mentions JOIN _apart a ON a.person_id = written_id
    UNION ALL BY NAME SELECT photo_id, hash(face_id, person_id, split) AS settled FROM _settled
    UNION ALL BY NAME SELECT photo_id, hash(face_id, person_id, sequence) AS settled FROM _barred JOIN _faces USING (face_id)
);

-- The current run's proposals that still stand: the photo has the mention, and nothing settled says otherwise.
CREATE VIEW _proposals AS
SELECT p.* EXCLUDE (mention, person_id, person), m.mention, m.person_id, m.person
FROM _current_proposals p JOIN _mentions m USING (photo_id, name_id)
WHERE status <> 'settled'
    AND NOT EXISTS (SELECT 1 FROM _settled s WHERE s.face_id = p.face_id)
    AND NOT EXISTS (SELECT 1 FROM _settled s WHERE s.photo_id = p.photo_id AND s.person_id = m.person_id)
    AND NOT EXISTS (SELECT 1 FROM _barred b WHERE b.face_id = p.face_id AND b.person_id = m.person_id);

-- The photos that wait for an editor, each with the faces to ask about. Of a photo's copies, only one is listed.
-- `doubt` is the number of its faces whose name an answer is expected to change.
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
        SELECT photo_id FROM (FROM _current_proposals SEMI JOIN _verdicts USING (face_id) WHERE confidence >= 0.3) p
        JOIN (SELECT photo_id, name_id, person_id AS meant_id FROM _mentions) USING (photo_id, name_id)
        WHERE (photo_id, meant_id) NOT IN (SELECT (photo_id, person_id) FROM _settled WHERE person_id IS NOT NULL)
    ),
    without_a_proposal AS (
        FROM (
            SELECT face_id, photo_id FROM _stored_faces SEMI JOIN photos_with_a_freed_name USING (photo_id)
            UNION SELECT face_id, photo_id FROM undone SEMI JOIN _mentions USING (photo_id)
        )
        ANTI JOIN _settled USING (face_id) ANTI JOIN _barred USING (face_id) ANTI JOIN _proposals USING (face_id)
    ),
    open_faces AS (
        SELECT face_id, photo_id,
            if(status = 'doubtful', confidence + coalesce(runner_up_confidence, 0), 1 - confidence) AS doubt
        FROM _proposals
        -- Once an editor has answered for a photo, its unlikely names are not worth another key.
        WHERE status <> 'doubtful' OR doubt >= 0.1 OR photo_id NOT IN (SELECT photo_id FROM _verdicts)
            OR face_id IN (SELECT face_id FROM undone)
        UNION ALL SELECT face_id, photo_id, 0.1 FROM without_a_proposal
    ),
    in_a_later_copy AS (
        SELECT face_id FROM _stored_twins SEMI JOIN open_faces USING (face_id)
        QUALIFY photo_id > min(photo_id) OVER (PARTITION BY twin_id)
    )
SELECT photo_id, sum(doubt) AS doubt, max(undo_sequence) AS undo_sequence,
    list(face_id) AS face_ids, arg_max(face_id, (coalesce(undo_sequence, 0), doubt, face_id)) AS first_face_id
FROM open_faces ANTI JOIN in_a_later_copy USING (face_id) LEFT JOIN undone USING (face_id, photo_id)
GROUP BY photo_id;

-- What is settled, else what the run gave. Where a merge has left one person two faces of a photo, the surer stays.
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

-- Everyone who is in a photo: by a named face, or else by the caption, as when they are seen from behind.
-- Of the names that come without a caption, about seven in ten are pictured.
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

CREATE VIEW _external_ids AS
SELECT e.person_id, nullif(arg_max(external_id, sequence), '') AS external_id
FROM _decisions d JOIN _edits e ON d.person_id = old_id GROUP BY 1;

CREATE VIEW people AS
SELECT person_id, min(person) AS person, any_value(external_id) AS external_id
FROM (
    SELECT person_id, person FROM _mentions
    UNION ALL SELECT person_id, person FROM _verdicts SEMI JOIN _photos USING (photo_id) WHERE kind = 'name'
)
LEFT JOIN _external_ids USING (person_id)
GROUP BY person_id;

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

CREATE VIEW assignments AS
SELECT run_id, face_id, photo_id, mention, coalesce(e.person_id, p.person_id) AS person_id,
    coalesce(e.person, p.person) AS person, confidence,
    coalesce(r.person, runner_up) AS runner_up, runner_up_confidence, face_share, round(1 - face_share, 2) AS caption_share
FROM _all_proposals p LEFT JOIN _people e ON p.person_id = e.old_id LEFT JOIN _people r ON runner_up_person_id = r.old_id
WHERE status IN ('given', 'settled') AND photo_id NOT IN (SELECT photo_id FROM _hidden);

CREATE VIEW caption_conflicts AS
SELECT photo_id, path, caption, m.mention, m.person, place, face_id
FROM _current_proposals JOIN _mentions m USING (photo_id, name_id) JOIN _photos USING (photo_id)
WHERE misplaced AND place IS NOT NULL;

CREATE VIEW _lookalikes AS
SELECT face_id, photo_id, p.person_id, p.person, confidence, instead_of
FROM _current_lookalikes l JOIN _people p ON l.person_id = old_id
SEMI JOIN _faces USING (face_id) ANTI JOIN _names USING (face_id)
WHERE NOT EXISTS (SELECT 1 FROM _barred b WHERE b.face_id = l.face_id AND b.person_id = p.person_id)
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

-- Each notice that an editor should see. A kill has found its picture also where its own file is a copy of another.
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
    SELECT 'second look', 'second look ' || face_id || ' ' || wording, photo_id, face_id, path,
        'An editor named this face ' || person || ', but the agency has since corrected the caption to: '
            || coalesce(caption, ''),
        person_id, person
    FROM _verdicts v JOIN _photos USING (photo_id)
    WHERE kind = 'name' AND notice = 'correction' AND decided_at < worded_at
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
-- A notice is about its own item and time. Any other row is the same question in each copy, and one answer does for all.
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

-- Runs, metrics and keywords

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
