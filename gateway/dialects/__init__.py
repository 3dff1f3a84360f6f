"""The APIs that clients speak, each an adapter onto chat completions."""
