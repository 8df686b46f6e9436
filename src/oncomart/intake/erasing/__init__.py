"""Removing a patient from the raw data, and keeping them out of later loads."""
