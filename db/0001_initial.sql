-- Frames count from 0, and ends are inclusive. Times are UTC, in ISO 8601.

CREATE TABLE settings (
    key TEXT PRIMARY KEY,
    value TEXT NOT NULL -- JSON
);

CREATE TABLE people (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL UNIQUE COLLATE NOCASE
);

CREATE TABLE coders (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL UNIQUE COLLATE NOCASE
);
-- What the coders settled on is kept like one more coder's work.
INSERT INTO coders (id, name) VALUES (-1, 'Consensus');

-- Once there is one, everybody has to log in.
CREATE TABLE accounts (
    coder_id INTEGER PRIMARY KEY REFERENCES coders,
    is_lead INTEGER NOT NULL,
    password_hash TEXT NOT NULL -- argon2
);

-- Who is at each browser.
CREATE TABLE sessions (
    digest TEXT PRIMARY KEY, -- of the cookie
    coder_id INTEGER NOT NULL REFERENCES coders,
    expires_at REAL -- seconds since 1970; NULL for a name that was only picked
);

CREATE TABLE failed_logins (
    digest TEXT NOT NULL, -- of a name or an address
    at REAL NOT NULL
);

CREATE TABLE media (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL,
    path TEXT NOT NULL UNIQUE, -- relative to the workspace for an upload, absolute for a file added in place
    content_hash TEXT UNIQUE,
    is_demo INTEGER NOT NULL DEFAULT 0,
    added_at TEXT NOT NULL,
    condition TEXT NOT NULL DEFAULT '',
    preview_frames INTEGER NOT NULL DEFAULT 0, -- how many can be coded before the analysis has ended
    early_faces TEXT NOT NULL DEFAULT '[]', -- JSON list of [frame, x]: where each face shown early is first seen
    -- NULL until it has been analysed
    frames INTEGER,
    seconds REAL,
    damage TEXT,
    face_moves TEXT NOT NULL DEFAULT '[]' -- JSON list of [face, from frame, to face]: coders' splits and merges
);

-- Face 0 has a row, and can be named, before it has been found.
CREATE TABLE faces (
    media_id INTEGER NOT NULL REFERENCES media ON DELETE CASCADE,
    face INTEGER NOT NULL,
    person_id INTEGER REFERENCES people,
    named_unseen INTEGER NOT NULL DEFAULT 0, -- before any face was shown, so the name is for the one seen most
    ignored INTEGER NOT NULL DEFAULT 0,
    neutral_frame INTEGER, -- marked by a coder; it serves all of the person's media
    PRIMARY KEY (media_id, face)
);
CREATE INDEX faces_of_person ON faces (person_id, media_id, face);

-- Files that have left the library. Models and backups may still hold them, which an erasure has to say.
CREATE TABLE removed_files (
    person_id INTEGER NOT NULL REFERENCES people ON DELETE CASCADE,
    media_id INTEGER NOT NULL,
    content_hash TEXT,
    added_at TEXT NOT NULL
);

-- A study's codes beside those of FACS. The setting `scheme` lists the codes that are in use.
CREATE TABLE own_codes (
    code TEXT PRIMARY KEY COLLATE NOCASE,
    reminder TEXT NOT NULL
);

CREATE TABLE jobs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    kind TEXT NOT NULL CHECK (kind IN ('analyse', 'train', 'experiment', 'clips')),
    media_id INTEGER UNIQUE REFERENCES media ON DELETE CASCADE,
    state TEXT NOT NULL DEFAULT 'queued' CHECK (state IN ('queued', 'running', 'done', 'failed')),
    progress REAL NOT NULL DEFAULT 0,
    error TEXT,
    request TEXT NOT NULL DEFAULT '{}' -- JSON
);
CREATE INDEX jobs_by_state ON jobs (state, kind);

-- What an experiment, or training on clips, found.
CREATE TABLE results (
    job_id INTEGER PRIMARY KEY REFERENCES jobs,
    title TEXT NOT NULL,
    content TEXT NOT NULL -- JSON
);

CREATE TABLE clip_classes (
    media_id INTEGER PRIMARY KEY REFERENCES media ON DELETE CASCADE,
    given TEXT, -- by the lab
    accepted INTEGER NOT NULL DEFAULT 0, -- from a prediction
    predicted TEXT,
    remark TEXT -- on the prediction
);

-- Model 0 is the starter.
CREATE TABLE models (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    created_at TEXT NOT NULL,
    deleted INTEGER NOT NULL DEFAULT 0, -- the row stays for the labels that came from its suggestions
    history_id INTEGER NOT NULL, -- the last edit that it learnt from
    training TEXT NOT NULL -- JSON: codes, floor, recipe, data, and the fold of each person and face
);
INSERT INTO models VALUES (0, '', 0, 0, '{}');

-- The model in use for each code. The starter serves the rest.
CREATE TABLE adoptions (
    code TEXT PRIMARY KEY,
    model_id INTEGER NOT NULL REFERENCES models
);

-- Each change of the models in use, so that it can be rolled back.
CREATE TABLE model_changes (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    changed_at TEXT NOT NULL,
    before TEXT NOT NULL, -- JSON: the model of each code that the starter did not serve
    after TEXT NOT NULL
);

CREATE TABLE thresholds (
    model_id INTEGER NOT NULL REFERENCES models,
    code TEXT NOT NULL,
    floor INTEGER NOT NULL,
    value REAL NOT NULL CHECK (value > 0 AND value < 1),
    PRIMARY KEY (model_id, code, floor)
);

-- What a coder has ever been shown of a medium.
CREATE TABLE exposures (
    media_id INTEGER NOT NULL REFERENCES media ON DELETE CASCADE,
    coder_id INTEGER NOT NULL REFERENCES coders,
    seen_models TEXT NOT NULL, -- JSON list
    seen_others INTEGER NOT NULL,
    edited_since INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (media_id, coder_id)
);

CREATE TABLE assignments (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    media_id INTEGER NOT NULL REFERENCES media ON DELETE CASCADE,
    coder_id INTEGER NOT NULL REFERENCES coders,
    blind INTEGER NOT NULL,
    randomised INTEGER NOT NULL, -- chance decided whether it is blind
    drawn INTEGER NOT NULL, -- at random, for double coding
    models TEXT, -- JSON: if randomised, each code's model and threshold when the coder first opened it
    finished INTEGER NOT NULL DEFAULT 0,
    UNIQUE (media_id, coder_id)
);

CREATE TABLE effort (
    media_id INTEGER NOT NULL REFERENCES media ON DELETE CASCADE,
    coder_id INTEGER NOT NULL REFERENCES coders,
    seconds REAL NOT NULL,
    active_at REAL NOT NULL,
    PRIMARY KEY (media_id, coder_id)
);
CREATE INDEX effort_of_coder ON effort (coder_id, active_at);

-- Counts behind the reliability and results tables. They can be made again.
CREATE TABLE summaries (
    media_id INTEGER NOT NULL REFERENCES media ON DELETE CASCADE,
    face INTEGER NOT NULL,
    kind TEXT NOT NULL,
    key TEXT NOT NULL, -- a digest of all that they depend on
    records BLOB NOT NULL,
    UNIQUE (kind, media_id, face)
);
CREATE INDEX summaries_of_medium ON summaries (media_id);

-- Where each coder stopped.
CREATE TABLE places (
    media_id INTEGER NOT NULL REFERENCES media ON DELETE CASCADE,
    coder_id INTEGER NOT NULL REFERENCES coders,
    face INTEGER NOT NULL,
    frame INTEGER NOT NULL,
    left_at TEXT NOT NULL,
    PRIMARY KEY (media_id, coder_id)
);

CREATE TABLE labels (
    id TEXT PRIMARY KEY,
    media_id INTEGER NOT NULL REFERENCES media ON DELETE CASCADE,
    face INTEGER NOT NULL,
    coder_id INTEGER NOT NULL REFERENCES coders,
    code TEXT NOT NULL,
    prefix TEXT NOT NULL, -- empty, a side (L or R), or another FACS prefix
    onset INTEGER NOT NULL,
    apex_start INTEGER NOT NULL,
    apex_end INTEGER NOT NULL,
    "offset" INTEGER NOT NULL,
    intensity INTEGER CHECK (intensity BETWEEN 1 AND 5),
    origin TEXT NOT NULL CHECK (origin IN ('drawn', 'accepted', 'edited', 'imported')),
    model INTEGER, -- negative for another tool; below -100 for a colour model: -100 less its id
    own_model INTEGER AS (CASE WHEN model >= 0 THEN model END) REFERENCES models,
    note TEXT NOT NULL,
    unsure INTEGER NOT NULL,
    levels TEXT NOT NULL DEFAULT '[]', -- JSON list of [first frame, last frame, intensity]
    seen_models TEXT NOT NULL,
    seen_others INTEGER NOT NULL,
    saved_at TEXT NOT NULL,
    CHECK (0 <= onset AND onset <= apex_start AND apex_start <= apex_end AND apex_end <= "offset")
);
CREATE INDEX labels_of_face ON labels (media_id, face, coder_id, code, onset);

CREATE TABLE stretches (
    id TEXT PRIMARY KEY,
    media_id INTEGER NOT NULL REFERENCES media ON DELETE CASCADE,
    face INTEGER NOT NULL,
    coder_id INTEGER NOT NULL REFERENCES coders,
    kind TEXT NOT NULL CHECK (kind IN ('reviewed', 'rejected')),
    codes TEXT NOT NULL, -- JSON list
    first INTEGER NOT NULL,
    last INTEGER NOT NULL,
    floor INTEGER NOT NULL CHECK (floor IN (1, 2)), -- fainter actions were not looked for
    picked INTEGER NOT NULL DEFAULT 0, -- by the review queue, so it is no fair sample
    seen_models TEXT NOT NULL,
    seen_others INTEGER NOT NULL,
    saved_at TEXT NOT NULL,
    CHECK (0 <= first AND first <= last)
);
CREATE INDEX stretches_of_face ON stretches (media_id, face, coder_id);

-- Every edit, in order. Rows go only when their medium is removed.
CREATE TABLE history (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    edit_id TEXT NOT NULL UNIQUE, -- made by the browser, so that a repeated request is applied once
    media_id INTEGER NOT NULL REFERENCES media ON DELETE CASCADE,
    face INTEGER NOT NULL,
    coder_id INTEGER NOT NULL REFERENCES coders,
    author_id INTEGER REFERENCES coders, -- who made it on a coding screen
    changes TEXT NOT NULL, -- JSON list of {table, before, after}
    saved_at TEXT NOT NULL
);
CREATE INDEX history_of_medium ON history (media_id);

CREATE TABLE imports (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL,
    summary TEXT NOT NULL,
    imported_at TEXT NOT NULL,
    undone INTEGER NOT NULL DEFAULT 0,
    blind INTEGER NOT NULL DEFAULT 0 -- the lead has said that it was coded blind
);

-- What an import added to one coder's work on one face.
CREATE TABLE import_parts (
    import_id INTEGER NOT NULL REFERENCES imports,
    media_id INTEGER NOT NULL REFERENCES media ON DELETE CASCADE,
    face INTEGER NOT NULL,
    coder_id INTEGER NOT NULL REFERENCES coders,
    items TEXT NOT NULL, -- JSON list of the ids of labels and stretches
    state TEXT NOT NULL -- a digest of all that work, as the import left it
);

-- What OpenFace, py-feat, FaceReader or the colour model made of a face. They are suggestions, never labels.
CREATE TABLE tool_scores (
    media_id INTEGER NOT NULL REFERENCES media ON DELETE CASCADE,
    face INTEGER NOT NULL,
    tool TEXT NOT NULL,
    import_id INTEGER REFERENCES imports, -- NULL for the colour model
    arrays BLOB NOT NULL, -- npz: codes, and present and intensity as frames x codes
    layout INTEGER NOT NULL, -- of the faces at the import; after a split or merge, `face` may be someone else
    PRIMARY KEY (media_id, face, tool)
);

-- The colour paper's classifiers, trained on this study. There is one at most, in models/colour-ID.npz.
CREATE TABLE colour_model (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    created_at TEXT NOT NULL,
    about TEXT NOT NULL,
    floor INTEGER NOT NULL,
    media TEXT -- JSON list of the ids of those that it learnt from; NULL once it has gone with one of them
);

-- It holds colours from its files' frames, so it must not outlast any of them.
CREATE TRIGGER colour_model_goes_with_its_media AFTER DELETE ON media
WHEN old.id IN (SELECT value FROM colour_model, json_each(colour_model.media))
BEGIN
    UPDATE colour_model SET media = NULL;
    DELETE FROM tool_scores WHERE import_id IS NULL;
END;
