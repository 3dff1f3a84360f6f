"""Rules, skills and typed memory as files that people can read, edit and diff."""
