"""Turns the finished predictions of models trained elsewhere into entries."""
