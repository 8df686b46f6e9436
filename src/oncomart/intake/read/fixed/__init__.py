"""Fixed-width lines, and the layouts that describe them."""
