"""Only a released import path. See `wm_bench.pixels` and `wm_bench.linear`."""
