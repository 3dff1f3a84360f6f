"""`LOGS/chats/`: each chat's events, as JSONL and as Markdown."""
