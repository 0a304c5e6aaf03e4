"""The Python API: `compare()`, its arguments and its result."""
