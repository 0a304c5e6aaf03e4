"""The output folder: the result, the evidence files and the manifest."""
