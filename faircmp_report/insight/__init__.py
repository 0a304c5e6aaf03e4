"""What the finalists rely on, what they get wrong, and what the data hold."""
