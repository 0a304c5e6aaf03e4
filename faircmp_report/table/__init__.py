"""Turns typed columns into the rows that are compared on, with one role for each column."""
