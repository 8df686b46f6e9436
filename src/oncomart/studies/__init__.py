"""Marts to validated, versioned models and their results."""
