"""Findings on the data, the training and the predictions. Some block sign-off."""
