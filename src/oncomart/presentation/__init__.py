"""Charts, wording and disclosure control shared by the dashboard and the report."""
