"""Running the stages unattended, and looking after a workspace."""
