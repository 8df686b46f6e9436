"""Judging models on patients that they never saw."""
