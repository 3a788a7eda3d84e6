"""Keras functional models, from views in 0-1 to class probabilities."""
