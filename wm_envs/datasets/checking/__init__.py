"""One check for the reading of any layout. It never changes a reading: it passes or refuses."""
