"""Optical FITS images in the g, r and i bands, as one colour picture."""
