-- Faces, and their quality.

CREATE VIEW _faces AS
SELECT * FROM _stored_faces
WHERE photo_id IN (SELECT photo_id FROM _photos)
    AND face_id NOT IN (SELECT face_id FROM _face_decisions WHERE kind = 'not_a_face');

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

-- Pairs of a face and a named region in its file's metadata, where each overlaps the other best.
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
