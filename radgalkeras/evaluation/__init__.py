"""Scores a classifier, and shows what its answers rest on."""
