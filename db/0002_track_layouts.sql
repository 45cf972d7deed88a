-- The tracker that numbered a file's faces. NULL until its analysis starts.
ALTER TABLE media ADD COLUMN tracker_version INTEGER;
UPDATE media SET tracker_version = 1 WHERE frames NOT NULL OR preview_frames;

-- The time of the first frame on the file's clock. NULL if it has not been read.
ALTER TABLE media ADD COLUMN first_frame_seconds REAL;

-- What labels need when arrays/ is gone: the frame times, and where each face is on which frames.
CREATE TABLE track_layouts (
    media_id INTEGER PRIMARY KEY REFERENCES media ON DELETE CASCADE,
    arrays BLOB NOT NULL -- npz
);

-- Coders' splits and merges that can be undone, latest first.
CREATE TABLE face_operations (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    media_id INTEGER NOT NULL REFERENCES media ON DELETE CASCADE,
    content TEXT NOT NULL -- JSON: the faces' previous settings, and the ids of the annotations that were moved
);
CREATE INDEX face_operations_of_medium ON face_operations (media_id);
