CREATE TABLE jobs (
    id             TEXT COLLATE "C" PRIMARY KEY,
    created_at     TEXT NOT NULL,
    state          TEXT NOT NULL,
    -- 1 if a cluster runs it, 0 if the process that accepted it does.
    served         BIGINT NOT NULL,
    priority       BIGINT NOT NULL,
    batch          TEXT,
    -- Raised by each resume. A task that failed in an earlier generation is tried again.
    generation     BIGINT NOT NULL,
    -- Raised whenever a process takes the job. Writes from an earlier turn are refused.
    turn           BIGINT NOT NULL,
    -- When this generation first ran, and when the state last changed: milliseconds since 1970.
    started_at     BIGINT,
    changed_at     BIGINT NOT NULL,
    -- What counts against the caps: all that was spent, and the most that calls in flight can cost.
    charged_tokens BIGINT NOT NULL,
    charged_usd    DOUBLE PRECISION NOT NULL,
    spec           TEXT NOT NULL,
    progress       TEXT NOT NULL,
    message        TEXT,
    result         TEXT
);

CREATE INDEX jobs_by_state ON jobs (state, served);

CREATE TABLE journal (
    job        TEXT COLLATE "C" NOT NULL REFERENCES jobs (id) ON DELETE CASCADE,
    task       TEXT NOT NULL,
    generation BIGINT NOT NULL,
    failed     BIGINT NOT NULL,
    -- The small part of the entry, for listing.
    record     TEXT NOT NULL,
    entry      TEXT NOT NULL,
    PRIMARY KEY (job, task)
);

-- UTF-8 as bytes, because PostgreSQL's TEXT cannot hold every character.
CREATE TABLE snapshots (
    digest    TEXT PRIMARY KEY,
    stored_at BIGINT NOT NULL,
    text      BYTEA NOT NULL
);

-- What reading a file or fetching a page gave. Rows may be deleted at any time.
CREATE TABLE cache (
    key       TEXT PRIMARY KEY,
    stored_at BIGINT NOT NULL,
    value     TEXT NOT NULL
);

-- One row: which coordinator leads, until when, and what it last knew of the cluster.
CREATE TABLE lease (
    epoch      BIGINT NOT NULL,
    holder     TEXT NOT NULL,
    expires_at BIGINT NOT NULL,
    status     TEXT NOT NULL
);

INSERT INTO lease (epoch, holder, expires_at, status) VALUES (0, '', 0, '{}');
