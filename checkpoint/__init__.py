"""The logic: meter, rituals, brief, archive and session state. Knows no HTTP."""
