"""`wm-bench train`"""

from pathlib import Path
from typing import Literal

import wm_bench
from wm_bench.commands.flags import Device, Repeated, joined


def train(
    data: Path | None = None,
    /,
    *,
    out: Path,
    objective: str = "jepa",
    preset: str = "laptop",
    seed: int = 0,
    device: Device = "auto",
    form: Literal["simplified", "full"] = "simplified",
    set: Repeated = (),
    world: str | None = None,
    nuisance: str | None = None,
    policy: str | None = None,
) -> None:
    """Train one objective on a dataset's frames, and save it with its planner.

    Args:
        data: A state file, a Minari folder or an HDF5 file in LeWorldModel's layout. Without
            one, episodes are collected in the world.
        out: The new checkpoint, a safetensors file.
        objective: vae, obs, e2c, dreamer or jepa, or your own as FILE.py:CLASS or MODULE:CLASS.
        preset: smoke (checks only the wiring), demo, laptop, gpu or paper.
        seed: Of the weights and the order of batches.
        device: Where to train; auto is CUDA when there is a GPU.
        form: full trains as the experiment push does. JEPA has SIGReg in both forms.
        set: Changes to the preset, as for `run`.
        world: As for `run`. It takes that world's presets and planner; by default of the one in
            which the dataset was collected, or else of push.
        nuisance: The patch on the frames that a world gives: grey (the default), stable or
            unpredictable.
        policy: As for `run`.
    """
    losses = wm_bench.train(**joined(locals(), "set")).origin["losses"]
    terms = ", ".join(f"{term} {value:.4g}" for term, value in losses["terms"].items())
    print(f"{out}: final loss {losses['final']:.4g} ({terms})")
