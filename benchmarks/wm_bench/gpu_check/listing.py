"""All the checks by name, in the order in which they run."""

from functools import partial

from wm_bench import worlds
from wm_bench.gpu_check import acting, cells, costs, frames, training
from wm_bench.gpu_check.finding import Check

PATHS: dict[str, Check] = {
    **{f"frames-{name}": partial(frames.drawn, name) for name in worlds.WORLDS},
    "frames-gymnasium": frames.patched,
    **{f"train-{name}": case for name, case in training.CASES.items()},
    "train-columns": training.columns,
    "train-resumed": training.resumed,
    "plan-dreamer": partial(acting.planning, training.Case("dreamer")),
    "plan-transformers": partial(acting.planning, training.Case(networks=training.TRANSFORMERS)),
    "plan-attention": acting.attention,
    "cell-jepa": partial(cells.on_pixels, "jepa"),
    "cell-vae": partial(cells.on_pixels, "vae"),
    "cell-linear": cells.linear,
    "cell-audit": cells.audit,
}
"""These take a second or so each, and need only the one process."""
CHECKS: dict[str, Check] = PATHS | {
    "preset-gpu": partial(costs.preset, "gpu", 50),
    "preset-paper": partial(costs.preset, "paper", 5),
    "workers": cells.workers,
    # Last, as they take longest.
    "compiled-training": costs.compiled,
    "compiled-frames": frames.compiled,
}
