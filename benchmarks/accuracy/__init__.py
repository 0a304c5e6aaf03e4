"""How often the document is wrong, measured on data whose truth is known."""
