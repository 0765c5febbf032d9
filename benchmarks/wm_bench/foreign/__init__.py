"""Models that were trained elsewhere, with the interface of ours."""
