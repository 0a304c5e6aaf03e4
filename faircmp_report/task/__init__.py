"""The kinds of prediction problem, and the outcomes that scoring reads."""
