"""The tables that a study reports: their definitions, and the collecting of their rows."""
