-- What the memory files hold, ready for a prompt. checkpoint/memory/index.py builds it anew from the files at any time.
CREATE TABLE memory_lines (
    id INTEGER PRIMARY KEY,
    layer TEXT NOT NULL,
    entry TEXT NOT NULL,
    file TEXT NOT NULL,
    section TEXT NOT NULL,  -- where it stands in the injection; empty if it is only found by search
    rank TEXT NOT NULL,  -- the higher, the sooner it gets room
    created TEXT NOT NULL,
    expires TEXT NOT NULL,
    line TEXT NOT NULL,
    pointer TEXT NOT NULL,  -- stands in for a line that is too long
    label TEXT NOT NULL,
    words TEXT NOT NULL,
    digest BLOB NOT NULL,  -- of the columns above, before they were redacted
    UNIQUE (layer, entry)
);
CREATE INDEX memory_lines_by_rank ON memory_lines (section, rank);
CREATE VIRTUAL TABLE memory_terms USING fts5(terms, tokenize='ascii', detail='none', columnsize=0);

CREATE TABLE memory_layers (
    layer TEXT PRIMARY KEY,
    fingerprint TEXT NOT NULL,
    problems TEXT NOT NULL  -- JSON
) WITHOUT ROWID;

-- A set of changes. It is stored as 'applying' before any file is touched, so a crash can be rolled forward.
CREATE TABLE memory_runs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    at TEXT NOT NULL,
    title TEXT NOT NULL,
    state TEXT NOT NULL,
    reason TEXT NOT NULL,
    undoes INTEGER,
    digest TEXT NOT NULL,
    applied INTEGER,  -- its place in the order in which runs took effect
    changes TEXT NOT NULL  -- JSON
);
CREATE INDEX memory_runs_by_state ON memory_runs (state, digest);
CREATE INDEX memory_runs_by_order ON memory_runs (applied);

-- How far the curator has got. A mark is stored in one transaction with the run that it belongs to.
CREATE TABLE memory_marks (
    name TEXT PRIMARY KEY,
    value INTEGER NOT NULL
) WITHOUT ROWID;

CREATE TABLE memory_jobs (
    chat TEXT PRIMARY KEY,
    model TEXT NOT NULL,
    ticket INTEGER NOT NULL,  -- rises whenever the chat moves
    failures INTEGER NOT NULL DEFAULT 0,
    due REAL NOT NULL DEFAULT 0  -- Unix time
) WITHOUT ROWID;
