"""Pure statistics on arrays with frequency counts. Imports no stage."""
