"""What is remembered of a chat, in memory and in the database."""
