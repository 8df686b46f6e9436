"""Serving the dashboard, and who may see what."""
