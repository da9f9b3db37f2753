CREATE TABLE meta (key TEXT PRIMARY KEY, value NOT NULL) WITHOUT ROWID;
-- Ties the indexes to this store.
INSERT INTO meta VALUES ('store_id', lower(hex(randomblob(8))));

CREATE TABLE projects (id TEXT PRIMARY KEY, name TEXT NOT NULL) WITHOUT ROWID;

CREATE TABLE project_keys (
    key TEXT NOT NULL,
    project TEXT NOT NULL,
    stamp TEXT,
    PRIMARY KEY (key, project)
) WITHOUT ROWID;

-- Times are epoch milliseconds. The project '' is global.
CREATE TABLE memories (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    seq INTEGER NOT NULL UNIQUE,
    ulid TEXT NOT NULL UNIQUE,
    ref TEXT,
    kind TEXT NOT NULL,
    project TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    archived_at INTEGER,
    expires_at INTEGER,
    superseded_by TEXT,
    importance REAL NOT NULL,
    pinned INTEGER NOT NULL,
    draft INTEGER NOT NULL,
    enforced INTEGER NOT NULL,
    origin TEXT NOT NULL,
    unvouched INTEGER NOT NULL,
    source TEXT,
    host TEXT,
    session TEXT,
    turn TEXT,
    branch TEXT,
    author TEXT,
    key TEXT,
    subject TEXT,
    attribute TEXT,
    value TEXT,
    status TEXT,
    progress INTEGER,
    due_at INTEGER,
    parent TEXT,
    tags TEXT,
    metadata TEXT,
    text_hash INTEGER NOT NULL,
    text TEXT NOT NULL
);
-- Wide enough to rank the standing rules without reading their rows.
CREATE INDEX memories_live
    ON memories (project, kind, created_at, id, importance, pinned, origin, unvouched, draft, archived_at, expires_at)
    WHERE archived_at IS NULL;
-- Lets the guard read every rule in one sweep.
CREATE INDEX memories_rules ON memories (project, enforced, text, kind, archived_at, draft)
    WHERE kind IN ('lesson', 'failure', 'decision') AND archived_at IS NULL AND NOT draft;
CREATE INDEX memories_notes ON memories (seq)
    WHERE kind IN ('fact', 'lesson', 'failure', 'decision', 'goal', 'exploration', 'reminder');
CREATE UNIQUE INDEX memories_ref ON memories (ref) WHERE ref IS NOT NULL;
CREATE INDEX memories_key ON memories (key, project, created_at) WHERE key IS NOT NULL;
CREATE INDEX memories_session ON memories (session, created_at) WHERE session IS NOT NULL;
CREATE INDEX memories_expiring ON memories (expires_at) WHERE expires_at IS NOT NULL;
CREATE INDEX memories_text ON memories (text_hash);

-- The digest lets an import recognise what was erased.
CREATE TABLE tombstones (
    seq INTEGER PRIMARY KEY,
    id INTEGER NOT NULL,
    ulid TEXT NOT NULL,
    digest TEXT NOT NULL,
    at INTEGER NOT NULL
);
CREATE INDEX tombstones_digest ON tombstones (digest);

-- `entry` is null until the event's turn is settled, and then names that turn.
CREATE TABLE journal (
    id INTEGER PRIMARY KEY,
    session TEXT NOT NULL,
    call TEXT NOT NULL,
    host TEXT NOT NULL,
    turn TEXT,
    at INTEGER NOT NULL,
    entry TEXT,
    folder TEXT NOT NULL,
    what TEXT NOT NULL,
    UNIQUE (session, call)
);
CREATE INDEX journal_failed ON journal (session) WHERE instr(what, '"signature":');
CREATE INDEX journal_open ON journal (session) WHERE entry IS NULL;

-- `in_context` is cleared by a compaction. `reported` marks the agent's own verdict.
CREATE TABLE surfaces (
    id INTEGER PRIMARY KEY,
    ulid TEXT NOT NULL,
    session TEXT,
    at INTEGER NOT NULL,
    in_context INTEGER NOT NULL DEFAULT 1,
    by_guard INTEGER NOT NULL,
    verdict TEXT,
    reported INTEGER NOT NULL DEFAULT 0,
    note TEXT
);
CREATE INDEX surfaces_session ON surfaces (session);

-- Totals that outlive the surfaces. `asked_at` is what `ignored` was when the user was last asked.
CREATE TABLE follow_through (
    ulid TEXT PRIMARY KEY,
    shown INTEGER NOT NULL DEFAULT 0,
    followed INTEGER NOT NULL DEFAULT 0,
    ignored INTEGER NOT NULL DEFAULT 0,
    asked_at INTEGER
) WITHOUT ROWID;
CREATE INDEX follow_through_broken ON follow_through (ignored) WHERE ignored >= 2;

-- Two notes that resemble each other, and what became of them.
CREATE TABLE duplicates (
    id INTEGER PRIMARY KEY,
    kept TEXT NOT NULL,
    other TEXT NOT NULL,
    relation TEXT NOT NULL,
    cosine REAL,
    state TEXT NOT NULL,
    at INTEGER NOT NULL
);

-- The user's word on whether a memory was right for a query.
CREATE TABLE feedback (
    query TEXT NOT NULL,
    ulid TEXT NOT NULL,
    project TEXT,
    is_right INTEGER NOT NULL,
    PRIMARY KEY (query, ulid)
) WITHOUT ROWID;

CREATE TABLE checkpoints (session TEXT PRIMARY KEY, project TEXT, at INTEGER NOT NULL, pages INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE checkpoint_pages (
    session TEXT NOT NULL,
    number INTEGER NOT NULL,
    text TEXT NOT NULL,
    PRIMARY KEY (session, number)
);

-- How far each of the hosts' transcripts has been imported.
CREATE TABLE backfill (file TEXT PRIMARY KEY, size INTEGER NOT NULL, done_until INTEGER NOT NULL) WITHOUT ROWID;

-- The version of each file or conversation that has been imported.
CREATE TABLE sources (source TEXT, part TEXT, stamp TEXT NOT NULL, PRIMARY KEY (source, part)) WITHOUT ROWID;

-- What each run of `consolidate` did.
CREATE TABLE undo (run INTEGER NOT NULL, ulid TEXT NOT NULL, done TEXT NOT NULL);

-- Each memory's version on each remote. `hash` is that of its content here, and `dirty` marks it for upload.
CREATE TABLE synced (
    remote TEXT,
    ulid TEXT,
    version TEXT NOT NULL,
    hash INTEGER NOT NULL,
    dirty INTEGER NOT NULL,
    PRIMARY KEY (remote, ulid)
) WITHOUT ROWID;
CREATE INDEX synced_dirty ON synced (remote) WHERE dirty;

-- The team server's tokens. `reads` and `writes` are JSON lists of project ids, '' for global and '*' for all.
CREATE TABLE tokens (
    name TEXT PRIMARY KEY,
    digest TEXT NOT NULL,
    reads TEXT NOT NULL,
    writes TEXT NOT NULL,
    revoked_at INTEGER
) WITHOUT ROWID;
