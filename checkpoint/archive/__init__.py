"""The archive: everything said and written in a project, as passages with their words and vectors indexed."""

from checkpoint.archive.records import Hit, Said, Shelf
from checkpoint.archive.store import Archive

__all__ = ["Archive", "Hit", "Said", "Shelf"]
