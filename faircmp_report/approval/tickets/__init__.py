"""Attaches a document to a ticket."""
