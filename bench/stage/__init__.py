"""What the benchmarks share: a scripted server, a client, a real model with its replies kept, and tables."""
