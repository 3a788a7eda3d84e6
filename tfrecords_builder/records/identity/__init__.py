"""Tells when two sources are one galaxy, by position, pixels or fingerprint."""
