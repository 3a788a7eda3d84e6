"""From pixels to galaxies: noise maps, islands, joining them, and measuring."""
