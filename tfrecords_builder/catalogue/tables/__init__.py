"""Reads table files, and finds what their columns and cells mean."""
