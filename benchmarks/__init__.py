"""Measures of speed, memory and accuracy. They are run by hand, never as tests."""
