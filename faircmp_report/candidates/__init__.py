"""The kinds of candidate. Each turns a model into predictions on the shared split plan."""
