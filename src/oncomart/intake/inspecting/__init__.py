"""A dry run of a file, with drafts of what it needs in order to load."""
