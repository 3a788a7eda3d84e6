"""Records as `tf.data` batches."""
