CREATE TABLE jobs (
    id         TEXT PRIMARY KEY,
    created_at TEXT NOT NULL,
    state      TEXT NOT NULL,
    -- Raised by each resume. Writes from an earlier generation are refused.
    generation INTEGER NOT NULL,
    spec       TEXT NOT NULL,
    progress   TEXT NOT NULL,
    message    TEXT,
    result     TEXT
);

CREATE TABLE journal (
    job        TEXT NOT NULL REFERENCES jobs (id),
    task       TEXT NOT NULL,
    generation INTEGER NOT NULL,
    failed     INTEGER NOT NULL,
    -- The small part of the entry, for listing.
    record     TEXT NOT NULL,
    entry      TEXT NOT NULL,
    PRIMARY KEY (job, task)
);

CREATE TABLE snapshots (
    digest TEXT PRIMARY KEY,
    text   TEXT NOT NULL
);

-- What reading a file or fetching a page gave. Rows may be deleted at any time.
CREATE TABLE cache (
    key       TEXT PRIMARY KEY,
    stored_at INTEGER NOT NULL,
    value     TEXT NOT NULL
);
