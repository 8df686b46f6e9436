"""The kinds of outcome. Each is a module of the kind's name that defines `KIND`."""
