"""Side-by-side timings of knear and its rivals. Run `python -m benchmarks --help`."""
