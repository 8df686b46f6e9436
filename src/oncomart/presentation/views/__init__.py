"""Each view turns what a reader may see into blocks."""
