"""From logged episodes to what `wm-bench spectrum` says of them."""

from wm_bench.logs.log import Log
from wm_envs.datasets.episode import Piece

__all__ = ["Log", "Piece"]
