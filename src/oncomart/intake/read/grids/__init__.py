"""Delimited text and workbooks: rows of cells in which the table has to be found."""
