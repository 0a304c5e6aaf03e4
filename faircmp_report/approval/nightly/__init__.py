"""The scheduled job and its history."""
