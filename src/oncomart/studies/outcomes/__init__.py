"""The kinds of outcome, each a module of its name that defines `KIND`, and their samples."""
