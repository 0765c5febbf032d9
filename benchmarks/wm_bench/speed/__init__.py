"""How fast the envs are, as ratios to peers measured in the same run."""
