-- One row per voice of a message. `digest` is that of the text as it came, which makes adding it again a no-op.
CREATE TABLE archive_said (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    chat TEXT NOT NULL,
    number INTEGER NOT NULL,
    voice TEXT NOT NULL,
    digest BLOB NOT NULL,
    session INTEGER NOT NULL,
    at TEXT NOT NULL,
    undone INTEGER NOT NULL DEFAULT 0,
    text INTEGER NOT NULL,
    UNIQUE (chat, number, voice, digest)
);
CREATE INDEX archive_said_by_text ON archive_said (text);
CREATE INDEX archive_said_by_voice ON archive_said (chat, voice, number);
-- Chats that are known only from what the documents quote of them.
CREATE INDEX archive_said_quoted ON archive_said (chat) WHERE substr(chat, -1) = char(31);

-- A long text that is said again, like a file that is read twice, is found by its digest and stored once.
CREATE TABLE archive_texts (
    id INTEGER PRIMARY KEY,
    digest BLOB UNIQUE,
    length INTEGER NOT NULL
);

-- A text is stored as its passages, which may overlap. IDs are never used again, so they rise with time.
CREATE TABLE archive_passages (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    text INTEGER NOT NULL,
    start INTEGER NOT NULL,
    shelf TEXT NOT NULL,
    familiar INTEGER NOT NULL, -- the person typed it, and had used each of its terms before
    body TEXT NOT NULL
);
CREATE INDEX archive_passages_by_text ON archive_passages (text, start);

CREATE TABLE archive_shelves (
    shelf TEXT PRIMARY KEY,
    passages INTEGER NOT NULL
) WITHOUT ROWID;

CREATE TABLE archive_documents (
    path TEXT PRIMARY KEY,
    stamp TEXT NOT NULL,
    text INTEGER NOT NULL UNIQUE
);

-- Holds only which passages have which terms. checkpoint/archive/terms.py makes the terms.
CREATE VIRTUAL TABLE archive_index USING fts5(terms, content='', tokenize='ascii', detail='none', columnsize=0);
