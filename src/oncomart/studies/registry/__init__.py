"""Stored versions, and which model is live."""
