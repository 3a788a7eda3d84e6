"""From mosaics to a catalogue of galaxies, one row each."""
