"""The figures of docs/review.md: `python -m benchmarks.reviewing --help`."""
