"""From records to a trained classifier."""
