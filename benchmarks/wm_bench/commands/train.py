"""`wm-bench train`"""

from pathlib import Path
from typing import Literal

import wm_bench
from wm_bench.commands.columns import USUAL, Flags, with_dataset
from wm_bench.commands.flags import Device, Repeated, joined
from wm_bench.report.text import printable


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
    world_option: Repeated = (),
    nuisance: str | None = None,
    policy: str | None = None,
    held_out: int | None = None,
    reading: Flags = USUAL,
) -> None:
    """Train one objective on a dataset's frames or vectors, and save it with its planner.

    On a dataset it ends with an audit's scores, on the episodes that it held out.

    Args:
        data: A dataset or a log, in any layout that `spectrum` reads. Without one, episodes are
            collected in the world.
        out: The new checkpoint, a safetensors file.
        objective: vae, obs, e2c, dreamer, jepa, cf, infonce, inverse, motion, spr, tdmpc or vamp,
            or your own as FILE.py:CLASS or MODULE:CLASS.
        preset: smoke (checks only the wiring), demo, laptop, gpu or paper.
        seed: Of the weights and the order of batches.
        device: Where to train; auto is CUDA when there is a GPU.
        form: full trains as the experiment push does. JEPA has SIGReg in both forms.
        set: Changes to the preset, as for `run`.
        world: As for `run`. It takes that world's presets and planner; by default of the one in
            which the dataset was collected. Another log gets stock networks.
        world_option: As for `run`.
        nuisance: In the frames that a world gives: any that `run` takes as --nuisances; by default
            grey. Its knobs are settings, as in --set strength=0.2. To a log's frames it adds
            light, flicker, camera, noise or your own.
        policy: As for `run`.
        held_out: How many of a dataset's episodes are not trained on. By default a fifth, and 200
            at most, if it has 12 or more.
    """
    flags = joined(locals(), "set", "world_option")
    flags = with_dataset(flags, reading.keywords())
    origin = (agent := wm_bench.train(**flags)).origin
    losses = origin["losses"]
    terms = ", ".join(f"{term} {value:.4g}" for term, value in losses["terms"].items())
    print(f"{out}: final loss {losses['final']:.4g} ({terms})")
    if "erased" in origin:
        print(printable(origin["erased"]))
    if "held_out" in origin:
        from wm_bench.api.audit_log import scores_after_training

        lines = scores_after_training(out.stem, agent, flags["data"], nuisance)
        print(*map(printable, lines), sep="\n")
    elif data is not None:
        print("No episode was held out, so there are no scores; --held-out N holds out N.")
