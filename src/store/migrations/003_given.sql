-- Each text that a hook gave an agent, as it read then. It expires with the journal, and an erasure sets every
-- `subject` and `text` to null. `moment` names what the hook answered.
-- There is no index, because hooks write here and only the dashboard reads.
CREATE TABLE given (
    id INTEGER PRIMARY KEY,
    session TEXT NOT NULL,
    host TEXT NOT NULL,
    project TEXT NOT NULL,
    at INTEGER NOT NULL,
    moment TEXT NOT NULL,
    bytes INTEGER NOT NULL,
    ulids TEXT NOT NULL,
    subject TEXT,
    text TEXT
);
