"""The tables that a study reports."""
