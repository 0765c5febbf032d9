"""The subcommands of `wm-bench`. Each imports what is slow to load only when it runs."""
