CREATE TABLE chat_state (
    id TEXT PRIMARY KEY,
    named INTEGER NOT NULL,  -- the client gives this chat an ID
    client TEXT NOT NULL,
    parent TEXT,
    model TEXT NOT NULL,
    title TEXT NOT NULL,
    workpaper TEXT,
    session INTEGER NOT NULL,
    fill REAL NOT NULL,
    window INTEGER NOT NULL,
    turns INTEGER NOT NULL,
    updated TEXT NOT NULL,
    details TEXT NOT NULL  -- JSON: the meter, and what is still to be captured or told
);
CREATE INDEX chat_state_updated ON chat_state (updated);

CREATE TABLE session_state (
    chat TEXT NOT NULL,
    number INTEGER NOT NULL,
    started TEXT NOT NULL,
    reason TEXT NOT NULL,
    after INTEGER NOT NULL,
    pinned INTEGER,
    opened INTEGER NOT NULL,
    brief TEXT NOT NULL,
    offers_tools BOOLEAN NOT NULL,
    rituals JSON NOT NULL,
    attempts JSON NOT NULL,
    ended TEXT,
    PRIMARY KEY (chat, number)
);

-- One row for each message of a chat. Its text is in the archive.
CREATE TABLE chat_entry (
    chat TEXT NOT NULL,
    number INTEGER NOT NULL,
    key INTEGER NOT NULL,  -- a hash of what identifies the message
    chain INTEGER NOT NULL,  -- a hash of this key and all before it
    state TEXT NOT NULL,  -- live, gone or undone
    dress TEXT,  -- JSON: what Baton adds to the message, or cuts from it, in the view
    PRIMARY KEY (chat, number)
) WITHOUT ROWID;
CREATE INDEX chat_entry_chain ON chat_entry (chain);
