"""One page over many output folders and histories."""
