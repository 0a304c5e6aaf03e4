"""Data drift: whether recent rows differ, and whether that changes the decision."""
