"""Measures `radgalkeras catalogue`, and fits its joining rule."""
