"""Reads predictions, and never a model: scores, differences and how sure they are."""
