"""From sources to their pixels: image files, mosaics and cutout services."""
