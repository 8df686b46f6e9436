# A spreadsheet did strip the zeros from the copy that the tests read, but no code that began with
# one has become a listed code. PhysioNet's own file does not need this line.
leading_zeros: kept
