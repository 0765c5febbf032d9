"""Training on a log that is of no world: its units, its recipe, and its agent."""
