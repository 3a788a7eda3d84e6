"""Each command parses its options and calls one public function."""
