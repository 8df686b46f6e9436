"""Pure statistics on arrays with frequency counts. Imports no stage.

A `cluster` numbers each pattern's patient with a small whole number, from 0; gaps are allowed.
SciPy is imported where it is used, since every command that reads a study imports this package.
"""
