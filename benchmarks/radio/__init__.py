"""Trains and scores the `radio` model: `python -m benchmarks.radio --help`."""
