"""Reads a file or a query, as people save it, into typed columns."""
