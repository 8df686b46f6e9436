"""Synthetic data for every source."""
