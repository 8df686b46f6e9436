"""What only a clinician may see: patients, their records and the worklist."""
