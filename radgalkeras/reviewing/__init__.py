"""A page on which to look at sources and label them, and the ways to choose those sources."""
