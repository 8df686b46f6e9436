"""Files to raw batches, through the contracts."""
