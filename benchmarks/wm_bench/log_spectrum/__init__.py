"""What `wm-bench spectrum` says of a log: its modes, and what each objective would keep of it."""
