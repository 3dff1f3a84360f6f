"""The archive: everything said in a project and its documents, searchable by passage."""

from checkpoint.archive.records import Hit, Said
from checkpoint.archive.store import Archive

__all__ = ["Archive", "Hit", "Said"]
