"""Immutable releases: what readers see."""
