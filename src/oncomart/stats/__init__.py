"""Pure statistics on arrays with frequency counts. Imports no stage.

A `cluster` numbers each pattern's patient with a small whole number, from 0; gaps are allowed.
"""
