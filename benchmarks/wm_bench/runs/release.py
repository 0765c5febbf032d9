"""Which release this is. It loads no PyTorch, so `wm-bench --version` answers at once."""

from wm_bench.runs.store import version_of

GAUNTLET = 2
"""The gauntlet's version. Rows of two versions are never ranked together."""
PACKAGE = version_of("wm-envs")
