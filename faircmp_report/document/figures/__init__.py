"""The figures, as SVG whose text stays text. Importing a module here loads matplotlib."""
