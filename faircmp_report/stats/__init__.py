"""Statistics on arrays. Knows only numpy and scipy."""
