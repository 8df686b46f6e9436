"""Copies of a release for other tools, at an address that does not change."""
