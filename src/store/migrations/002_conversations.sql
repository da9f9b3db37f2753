-- The turns of conversations. A row's id is the number of its last piece, so a changed turn gets a new row.
-- `project` is the project at the time of writing, which `former_projects` may map to another.
CREATE TABLE turns (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    pieces INTEGER NOT NULL,
    ulid TEXT NOT NULL,
    project TEXT NOT NULL,
    session TEXT NOT NULL,
    name TEXT NOT NULL,
    host TEXT NOT NULL,
    branch TEXT,
    started_at INTEGER NOT NULL,
    ended_at INTEGER NOT NULL,
    kept_at INTEGER NOT NULL,
    is_from_transcript INTEGER NOT NULL,
    files TEXT NOT NULL,
    messages TEXT NOT NULL
);
CREATE INDEX turns_session ON turns (session, started_at, name, ended_at);
CREATE INDEX turns_time ON turns (started_at, project, pieces);
CREATE INDEX turns_listed ON turns (project, session, pieces, ended_at);
CREATE INDEX turns_age ON turns (kept_at);
CREATE INDEX turns_short_id ON turns (substr(ulid, -8));

-- The projects that were merged into others. Their turns stay as they are, and so need no new vectors.
CREATE TABLE former_projects (former TEXT PRIMARY KEY, project TEXT NOT NULL) WITHOUT ROWID;

-- The newest runs of each project's commands whose outcome is known. `project` is empty outside any project.
CREATE TABLE runs (
    project TEXT NOT NULL,
    at INTEGER NOT NULL,
    command TEXT NOT NULL,
    has_passed INTEGER NOT NULL,
    session TEXT NOT NULL,
    is_from_transcript INTEGER NOT NULL,
    PRIMARY KEY (project, at, command, has_passed)
) WITHOUT ROWID;

-- What was erased, without its words. A row with an empty name stands for all of a session up to `ended_at`.
CREATE TABLE erased_turns (
    session TEXT NOT NULL,
    name TEXT NOT NULL,
    ulid TEXT NOT NULL,
    started_at INTEGER NOT NULL,
    ended_at INTEGER NOT NULL,
    UNIQUE (session, name, ended_at)
);
CREATE INDEX erased_turns_time ON erased_turns (started_at);
