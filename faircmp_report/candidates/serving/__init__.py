"""Trained models: loading a file, reading rows as it needs them, and the approved model."""
