"""What a network sees of a source. All of it is `keras.ops`, and runs on any back end."""
