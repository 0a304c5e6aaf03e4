"""Trains the candidates on the plan and turns them into predictions."""
