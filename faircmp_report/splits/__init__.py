"""Divides rows. Nothing else calls a splitter."""
