"""Describes what is stored, and what a command has done."""
