"""One request, from its arrival to the recorded reply."""
