"""OMOP CDM 5.3 and 5.4, into the linked sources."""
