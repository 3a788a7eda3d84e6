"""From a catalogue and its images to a table of answers."""
