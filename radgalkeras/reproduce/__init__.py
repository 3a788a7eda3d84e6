"""The papers' experiments, run again and reported beside their published figures."""
