"""The document's sections: each turns the result into tables, figures and text."""
