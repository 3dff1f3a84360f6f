"""Is what was said long ago in the prompt when it is needed? On public chats that were not written for Baton."""
