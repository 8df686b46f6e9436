"""What the tuned families share: the search for settings, and parts of their models."""
