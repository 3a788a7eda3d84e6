"""From a classifier to a SavedModel for TF Serving."""
