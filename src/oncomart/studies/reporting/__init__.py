"""Filling the results with what a study says of its cohort and its fitted models."""
