"""Graphs, their parity with a fit, and running them."""
