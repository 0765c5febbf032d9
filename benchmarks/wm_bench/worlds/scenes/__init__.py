"""Our scenes as worlds. Each is a file with a `WORLD`."""
