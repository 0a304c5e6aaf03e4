"""The facts of each section: what may be claimed. Its wording is in `templates/sections/`."""
