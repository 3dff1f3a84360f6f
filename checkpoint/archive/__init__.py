"""The archive: everything said and written in a project, as passages with their words and vectors indexed."""

from checkpoint.archive.records import Category, Hit, Said
from checkpoint.archive.store import Archive

__all__ = ["Archive", "Category", "Hit", "Said"]
