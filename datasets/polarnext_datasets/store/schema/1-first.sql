-- `coco_id` columns have no type, so that they keep a number or text as it came.
CREATE TABLE settings (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE models (id INTEGER PRIMARY KEY, file TEXT NOT NULL, card TEXT NOT NULL,
    class_ids TEXT NOT NULL);
CREATE TABLE images (
    id INTEGER PRIMARY KEY,
    path TEXT NOT NULL UNIQUE,
    sort_key TEXT NOT NULL,
    search_key TEXT NOT NULL,
    queue_key TEXT NOT NULL,
    status TEXT NOT NULL DEFAULT 'new',
    comment TEXT NOT NULL DEFAULT '',
    revision INTEGER NOT NULL DEFAULT 0,
    missing INTEGER NOT NULL DEFAULT 0,
    width INTEGER, height INTEGER, file_size INTEGER, modified_ns INTEGER, content_hash TEXT,
    split TEXT,
    proposed_by INTEGER REFERENCES models,
    coco_id UNIQUE, fields TEXT);
CREATE INDEX images_in_order ON images (missing, sort_key, status);
CREATE INDEX images_in_queue ON images (missing, queue_key, status);
CREATE TABLE people (name TEXT PRIMARY KEY, reviewer INTEGER NOT NULL,
    salt BLOB NOT NULL, digest BLOB NOT NULL, token TEXT NOT NULL);
CREATE TABLE classes (id TEXT PRIMARY KEY, value TEXT NOT NULL,
    deleted INTEGER NOT NULL DEFAULT 0, merged_into TEXT, coco_id UNIQUE, fields TEXT);
CREATE TABLE annotations (id TEXT PRIMARY KEY, image_id INTEGER NOT NULL REFERENCES images,
    value TEXT NOT NULL, deleted INTEGER NOT NULL DEFAULT 0,
    class_id TEXT GENERATED ALWAYS AS (json_extract(value, '$.class_id')) STORED,
    coco_id UNIQUE, fields TEXT, verbatim TEXT);
CREATE INDEX annotations_by_class ON annotations (class_id, deleted, image_id);
CREATE INDEX annotations_by_image ON annotations (image_id, deleted);
CREATE TABLE rejections (id TEXT PRIMARY KEY, image_id INTEGER NOT NULL REFERENCES images,
    value TEXT NOT NULL, deleted INTEGER NOT NULL DEFAULT 0);
CREATE INDEX rejections_by_image ON rejections (image_id, deleted);
CREATE TABLE proposals (id TEXT PRIMARY KEY, image_id INTEGER NOT NULL REFERENCES images,
    model_id INTEGER REFERENCES models, value TEXT NOT NULL);
CREATE INDEX proposals_by_image ON proposals (image_id);
CREATE TABLE operations (revision INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE,
    kind TEXT NOT NULL, author TEXT NOT NULL, base_revision INTEGER NOT NULL,
    time TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP);
CREATE TABLE changes (revision INTEGER NOT NULL REFERENCES operations,
    image_id INTEGER REFERENCES images, change TEXT NOT NULL);
CREATE INDEX changes_by_image ON changes (image_id, revision);
CREATE TABLE exchanges (image_id INTEGER PRIMARY KEY REFERENCES images, value TEXT NOT NULL)
