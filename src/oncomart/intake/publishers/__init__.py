"""Files that need more than a mapping: the publishers' formats, and diagnoses one a row."""

OMOP = "omop"  # named like a source, though it fills four
