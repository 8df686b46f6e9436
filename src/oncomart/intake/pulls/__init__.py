"""Queries against a hospital's databases, whose results become batches."""
