-- Entries of every kind share one shelf, and the shelves' rows are numbered anew. So all is indexed again.
DROP TABLE search_rules;
DELETE FROM search_backlog;
DELETE FROM search_vectors;
DELETE FROM search_marks;
DELETE FROM archive_documents WHERE instr(path, char(31));

-- Stand-ins for chats that were known only from the documents, which are now read in their place.
DELETE FROM archive_said WHERE substr(chat, -1) = char(31);
DROP INDEX archive_said_quoted;

DELETE FROM archive_texts WHERE id NOT IN (SELECT text FROM archive_said UNION SELECT text FROM archive_documents);
DELETE FROM archive_passages WHERE text NOT IN (SELECT id FROM archive_texts);
DELETE FROM archive_shelves;
INSERT INTO archive_shelves SELECT shelf, count(*) FROM archive_passages GROUP BY shelf;

DROP TABLE memory_lines;
DROP TABLE memory_layers;

-- What a memory file held when it could last be read. It stands in while the file is broken.
CREATE TABLE memory_last_read (
    file TEXT PRIMARY KEY,
    records TEXT NOT NULL  -- JSON
) WITHOUT ROWID;
