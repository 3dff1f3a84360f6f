"""Benchmarks. Each drives the real gateway from outside: `python -m bench.<name> --help`."""
