"""What the batches say together: which count, which keys are records, and how sources join."""
