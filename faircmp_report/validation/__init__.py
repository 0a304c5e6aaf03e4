"""Validates a contract against its table, and fills in its defaults."""
