"""Monitoring: the model in use, held to its limits on the rows that came after it."""
