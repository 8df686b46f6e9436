"""A file's headers to a contract's columns."""
