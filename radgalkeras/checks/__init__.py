"""The reasons to trust or doubt an answer."""
