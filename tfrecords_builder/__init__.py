"""From the sky to records: catalogue, cutouts, pre-processing, split, TFRecords.

Nothing here imports TensorFlow. `radgalkeras` offers the same public functions.
"""
