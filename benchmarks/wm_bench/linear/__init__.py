"""The linear worlds, modes and circles: their data, training and planning."""
