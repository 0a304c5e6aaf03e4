"""Metrics see truth, predictions and row weights, never a model."""
