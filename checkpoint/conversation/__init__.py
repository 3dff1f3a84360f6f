"""A client's request as typed values, and how its history follows from the known one. Pure."""
