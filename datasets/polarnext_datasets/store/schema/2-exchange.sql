-- Apart from `split`, which holds out only the few images that judge the project's own model.
ALTER TABLE images ADD COLUMN export_split TEXT;
ALTER TABLE images ADD COLUMN fingerprint TEXT
