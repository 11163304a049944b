-- The marks get columns of their own, so that a sync finds what is due without reading labels.
ALTER TABLE exchanges RENAME TO old_exchanges;
CREATE TABLE exchanges (image_id INTEGER PRIMARY KEY REFERENCES images, sample_id TEXT NOT NULL,
    pulled TEXT NOT NULL, pushed TEXT NOT NULL, value TEXT NOT NULL);
INSERT INTO exchanges
    SELECT image_id, json_extract(value, '$.sample_id'), '', '', value FROM old_exchanges;
DROP TABLE old_exchanges;
-- `ours` and `theirs` are annotation ids. NULL stands for the side that deleted the object.
CREATE TABLE conflicts (id INTEGER PRIMARY KEY AUTOINCREMENT,
    image_id INTEGER NOT NULL REFERENCES images, ours TEXT, theirs TEXT);
CREATE INDEX conflicts_by_image ON conflicts (image_id);
-- What a network made of an image's pixels: its predictions, or an embedding.
CREATE TABLE findings (network TEXT NOT NULL, image_id INTEGER NOT NULL REFERENCES images,
    pixels TEXT NOT NULL, value BLOB NOT NULL, PRIMARY KEY (network, image_id))
