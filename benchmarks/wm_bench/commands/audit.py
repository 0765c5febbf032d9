"""`wm-bench audit`"""

from pathlib import Path

import wm_bench
from wm_bench.commands.columns import USUAL, Flags, with_dataset
from wm_bench.commands.flags import Device, Repeated, joined
from wm_bench.report.text import printable


def audit(
    model: tuple[str, ...],
    /,
    out: Path,
    data: Path | None = None,
    add: str | None = None,
    world: str | None = None,
    world_option: Repeated = (),
    objective: str | None = None,
    tokens: bool = False,
    fit_predictor: bool = False,
    tasks: int | None = None,
    seed: int = 0,
    rule: str | None = None,
    device: Device = "auto",
    set: Repeated = (),
    nuisances: tuple[str, ...] = (),
    reading: Flags = USUAL,
) -> None:
    """Find out what a trained model's encoder looks at, and write results.csv and report.html.

    Args:
        model: A checkpoint of ours, a LeWorldModel folder, hf:NAME for a pretrained encoder, or
            FILE.py:NAME for what gives an object with `encode` when it is called. On a log,
            several are set side by side.
        out: The audit's folder.
        data: A log with frames, in any layout that `spectrum` reads. The audit then needs no world.
        add: A nuisance for all the log's frames, as `train` adds it with --nuisance, such as
            light@0.3.
        world: As for `run`; by default the one that a checkpoint was trained in, or else push.
        world_option: As for `run`.
        objective: For a checkpoint of a loss of your own, its class as FILE.py:CLASS.
        tokens: With hf:NAME, take all its patch tokens as the latent, and not its pooled output.
        fit_predictor: Fit a predictor on the frozen encoder, and plan with that.
        tasks: Goal tasks under each nuisance; by default 100, or 30 for frames above 72 px.
            With 0 it does not plan.
        seed: Of the scenes and the tasks, or of what is taken from a log.
        rule: As for `run`.
        device: Where to compute; auto is CUDA when there is a GPU.
        set: Changes as NAME=VALUE, with the names of audit.json, such as scenes=8000.
        nuisances: Any that `run` takes, in place of the gauntlet's. The three patches stay, and
            so does the one of ours that a checkpoint was trained under. On a log, they come
            beside light, camera and noise.
    """
    flags = joined(locals(), "set", "world_option")
    results = wm_bench.audit(**with_dataset(flags, reading.keywords()))
    print(*map(printable, results.attrs["verdict"].split("\n\n")), sep="\n\n")
    print(results.attrs["report"].resolve().as_uri())
