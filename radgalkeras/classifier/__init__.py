"""A trained network, with all that it takes to go from survey pixels to a class."""
