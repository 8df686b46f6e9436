"""Synthetic data as each publisher delivers its own, with the files that describe it."""
