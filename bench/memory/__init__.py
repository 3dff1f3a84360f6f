"""What the memory and its curator achieve. See docs/benchmarks/memory.md."""
