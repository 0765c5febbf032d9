"""`wm-bench check-gpu`: every path that a GPU takes, in brief and beside the CPU."""
