"""Synthetic data as NIS, SEER, NHIS and PLCO deliver theirs, with the files that describe it."""
