"""Every claim that the document makes, worded once and no stronger than its evidence.

A function that has nothing to say returns an empty string.
"""
