"""Predictors to the columns of a design."""
