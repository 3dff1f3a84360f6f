"""A project's earlier chats, read from the clients' own stores and put into the archive."""
