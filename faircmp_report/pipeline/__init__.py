"""Runs a comparison: sets it up, calls the stages in order, and assembles the result."""
