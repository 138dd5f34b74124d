-- The names that photos mention, and the people whom they mean.

-- What editors have said that a spelling means: a person, or with no person_id, that it is not a name. When a newer
-- caption reader respells a mention, the new spelling inherits the meaning of the old one.
CREATE VIEW _meanings AS
WITH said AS (
    SELECT sequence, other_id AS name_id, photo_id, context, person_id,
        narrowness: CASE WHEN photo_id IS NOT NULL THEN 2 WHEN context IS NOT NULL THEN 1 ELSE 0 END
    FROM _decisions WHERE kind IN ('alias', 'rename', 'not_a_person')
    UNION ALL SELECT sequence, name_id, photo_id, NULL, person_id, 2 FROM _face_decisions WHERE name_id IS NOT NULL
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

-- Each name in each photo, with the person whom it means. An editor's alias comes first (the most specific one, then
-- the latest), then the current run's link, and otherwise the spelling is a person of its own. `written_id` is who the
-- mention would be without the run.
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
        -- An alias's context must appear in the caption as whole words.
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

CREATE VIEW people AS
SELECT person_id, min(person) AS person, any_value(external_id) AS external_id
FROM (
    SELECT person_id, person FROM _mentions
    UNION ALL SELECT person_id, person FROM _face_decisions SEMI JOIN _photos USING (photo_id) WHERE kind = 'name'
)
LEFT JOIN _external_ids USING (person_id)
GROUP BY person_id;
