-- Whether a photo may be used. `_use_status` is the answer, and every page and export takes it from there.

CREATE VIEW _decisions AS
SELECT * FROM _stored_decisions
WHERE kind <> 'undo' AND action_id NOT IN (SELECT undoes FROM _stored_decisions WHERE kind = 'undo');

-- A restore lifts the notices that the editor could see: those received up to `lifts_until`.
CREATE VIEW _restores AS
SELECT photo_id, coalesce(frame_id, photo_id) AS frame_id, coalesce(lifts_until, decided_at) AS lifts_until
FROM _decisions LEFT JOIN _stored_copies USING (photo_id) WHERE kind = 'restore';

-- The frames (sets of copies) of each killed or withheld item. Restoring any photo in them restores the whole item.
CREATE VIEW _stopped_frames AS
WITH noticed AS (
    SELECT DISTINCT item_key, status, since, coalesce(frame_id, photo_id) AS frame_id
    FROM (SELECT item_key, status, since, unnest(photos) AS photo_id FROM _stored_items WHERE status <> 'usable')
    LEFT JOIN _stored_copies USING (photo_id)
)
FROM noticed
WHERE item_key NOT IN (SELECT item_key FROM noticed JOIN _restores USING (frame_id) WHERE lifts_until >= since);

-- The photos that are left out of the views, each with its most serious cause. A kill notice's own picture, which may
-- be only a card, is restored only by a decision on that picture itself. Nothing restores a withdrawn photo.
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

-- Each photo's embargo: the latest end that its files or its copies' files state. A restore lifts only an endless one.
CREATE VIEW _embargoes AS
WITH stated AS (
    SELECT coalesce(frame_id, photo_id) AS frame_id, embargoed_until, metadata_seen_at AS since,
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
FROM _use_status u JOIN _latest_metadata w USING (photo_id) LEFT JOIN _stored_items i ON i.item_key = u.item_key;

CREATE VIEW _photos AS
FROM _latest_metadata ANTI JOIN _hidden USING (photo_id);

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
