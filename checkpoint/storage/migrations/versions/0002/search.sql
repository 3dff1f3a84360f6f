-- One index for chats, documents, decisions and memory. The stored passages wait in the backlog to be indexed anew.
DROP TABLE archive_index;
DROP TABLE memory_terms;
DELETE FROM memory_lines;
DELETE FROM memory_layers;
ALTER TABLE archive_passages DROP COLUMN familiar;
CREATE INDEX archive_passages_by_shelf ON archive_passages (shelf);

-- Holds no text. checkpoint/archive/terms.py makes the terms, and checkpoint/archive/index.py the row IDs.
CREATE VIRTUAL TABLE search_words USING fts5(terms, content='', tokenize='ascii');

CREATE TABLE search_backlog (
    row INTEGER PRIMARY KEY  -- of a passage that is not yet in search_words
);

CREATE TABLE search_vectors (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    row INTEGER NOT NULL UNIQUE,
    vector BLOB NOT NULL  -- a signed byte for each dimension
);

-- The person's sentences that are more than small talk.
CREATE TABLE search_rules (
    passage INTEGER NOT NULL,
    start INTEGER NOT NULL,
    exact REAL NOT NULL DEFAULT 0,  -- from what it spells out
    meant REAL NOT NULL DEFAULT 0,  -- from its likeness to instructions
    PRIMARY KEY (passage, start)
) WITHOUT ROWID;
CREATE INDEX search_rules_by_worth ON search_rules (exact + meant);

-- What made the terms and the vectors, and how far the encoder has got.
CREATE TABLE search_marks (
    name TEXT PRIMARY KEY,
    value NOT NULL
) WITHOUT ROWID;
