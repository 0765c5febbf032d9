"""A run: its cells, the workers that do them, and the folder that holds them."""
