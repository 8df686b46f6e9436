"""Bytes or a query to a grid of text."""
