-- Source files, and the metadata that they give each photo.

-- The photos that editors have withdrawn, and their copies.
CREATE VIEW _withdrawn AS
SELECT coalesce(copy.photo_id, s.photo_id) AS photo_id, min(suppressed_at) AS withdrawn_at,
    arg_min(editor, suppressed_at) AS editor
FROM _stored_suppressions s LEFT JOIN _stored_copies USING (photo_id) LEFT JOIN _stored_copies copy USING (frame_id)
WHERE kind = 'photo' GROUP BY 1;

CREATE VIEW withdrawals AS
FROM _withdrawn;

-- The latest delivery at each path. A photo whose only file was overwritten by another picture keeps its last delivery,
-- but under a path at which there is no file, because the real path would now show someone else.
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

CREATE VIEW files AS
SELECT path, photo_id, caption, warning FROM _files WHERE NOT contains(path, '#replaced-');

-- Each photo's current metadata: the newest among its files, though a file without a caption never hides one with a
-- caption. The metadata's date wins over the caption's, unless it is a placeholder such as 1970-01-01.
CREATE VIEW _latest_metadata AS
WITH newest AS (
    SELECT unnest(arg_max(
        {sequence: sequence, current_path: path},
        (caption IS NOT NULL, metadata_hash IS NOT NULL, metadata_seen_at, modified_at, sequence)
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

CREATE VIEW rejects AS
SELECT path, reason, rejected_at FROM _stored_rejects;
