"""The files: an AAMS `WORKING/` tree, read generously and written strictly. Knows no model."""
