"""Small-cell control: what a lead or a report is given in place of the stored results.

A count is protected only if no sum or difference of shown counts gives it back, so each module
here reasons about all the tables that describe the same patients.
"""
