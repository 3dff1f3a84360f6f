"""The workpapers and whitepapers on disk, and what they add up to."""
