"""Finding credentials in text. What is surely one becomes a marker; what may be one is kept out of git."""

from aams.secrets.redaction import redact

__all__ = ["redact"]
