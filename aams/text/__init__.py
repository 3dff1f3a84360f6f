"""Text that stays text: in files, in Markdown and in names."""
