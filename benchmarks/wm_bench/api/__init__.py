"""The functions of `wm_bench`, one file each. The commands are thin wrappers of them."""
