"""`wm-bench audit`"""

from pathlib import Path

import wm_bench
from wm_bench.commands.flags import Device, Repeated, joined


def audit(
    model: str,
    /,
    out: Path,
    world: str | None = None,
    world_option: Repeated = (),
    objective: str | None = None,
    fit_predictor: bool = False,
    tasks: int | None = None,
    seed: int = 0,
    rule: str | None = None,
    device: Device = "auto",
    set: Repeated = (),
    nuisances: tuple[str, ...] = (),
) -> None:
    """Find out what a trained model's encoder looks at, and write results.csv and report.html.

    Args:
        model: A checkpoint of ours, a LeWorldModel folder, hf:NAME for a pretrained encoder, or
            FILE.py:NAME for what gives an object with `encode` when it is called.
        out: The audit's folder.
        world: As for `run`; by default the one that a checkpoint was trained in, or else push.
        world_option: As for `run`.
        objective: For a checkpoint of a loss of your own, its class as FILE.py:CLASS.
        fit_predictor: Fit a predictor on the frozen encoder, and plan with that.
        tasks: Goal tasks under each nuisance; by default 100, or 30 for frames above 72 px.
            With 0 it does not plan.
        seed: Of the scenes and the tasks.
        rule: As for `run`.
        device: Where to compute; auto is CUDA when there is a GPU.
        set: Changes as NAME=VALUE, with the names of audit.json, such as scenes=8000.
        nuisances: Any that `run` takes, beside the three patches and the one of ours that a
            checkpoint was trained under.
    """
    results = wm_bench.audit(**joined(locals(), "set", "world_option"))
    print(results.attrs["verdict"])
    print(results.attrs["report"].resolve().as_uri())
