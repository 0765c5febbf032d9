"""A dataset as a source: its units, and its episodes in a pool that fits in memory."""
