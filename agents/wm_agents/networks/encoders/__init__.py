"""The encoders of frames. Each is a file with a function `build`, and is known by its name."""
