"""The records format: sharded TFRecords, an index and a manifest."""
