"""The gate: Great Expectations judges whether a release may be published."""
