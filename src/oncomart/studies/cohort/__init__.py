"""A mart's rows to a study's patterns."""
