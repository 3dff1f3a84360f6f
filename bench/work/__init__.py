"""Does the work go on after a handoff? Real coding chats, replayed through Baton and through its baselines."""
