"""Errors, limits, safe writes, progress and engines."""
