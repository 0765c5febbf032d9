"""Training and judging models of frames. Nothing here knows a world by name."""
