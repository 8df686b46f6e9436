"""Regression on patterns: likelihoods, their maxima, and tests of nested models."""
