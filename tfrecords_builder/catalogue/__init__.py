"""From tables, folders and named data sets to a list of sources."""
