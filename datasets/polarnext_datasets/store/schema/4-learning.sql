-- Rectangles of an image that are finished while the rest is not.
CREATE TABLE regions (id TEXT PRIMARY KEY, image_id INTEGER NOT NULL REFERENCES images,
    value TEXT NOT NULL, deleted INTEGER NOT NULL DEFAULT 0);
CREATE INDEX regions_by_image ON regions (image_id, deleted);
-- Models from before the first release have another refiner, and cannot be loaded.
DELETE FROM proposals WHERE model_id IS NOT NULL;
UPDATE images SET proposed_by = NULL;
DELETE FROM models
