"""The memory that learns: rules, skills and typed facts."""
