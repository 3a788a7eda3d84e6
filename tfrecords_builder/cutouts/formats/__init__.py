"""Opens image files of each format."""
