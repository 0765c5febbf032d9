"""`wm-bench train`"""

from pathlib import Path
from typing import Literal

from wm_bench.cell import MAX_SEED, Worker
from wm_bench.commands.changes import Assignments, changed
from wm_envs import checks


def train(
    data: Path,
    /,
    out: Path,
    objective: str = "jepa",
    preset: str = "laptop",
    seed: int = 0,
    device: Literal["auto", "cpu", "cuda"] = "auto",
    form: Literal["simplified", "full"] = "simplified",
    set: Assignments = (),
) -> None:
    """Train one objective on a dataset's frames, and save the model.

    Args:
        data: A state file, a Minari folder or an HDF5 file in LeWorldModel's layout.
        out: The new checkpoint, a safetensors file.
        objective: vae, obs, e2c, dreamer or jepa, or your own as FILE.py:CLASS or MODULE:CLASS.
        preset: smoke (checks only the wiring), demo, laptop, gpu or paper.
        seed: Of the weights and the order of batches.
        device: Where to train; auto is CUDA when there is a GPU.
        form: full trains as the experiment push does. JEPA has SIGReg in both forms.
        set: Changes to the preset, as for `run`.
    """
    import torch

    from wm_agents import checkpoint
    from wm_agents import device as devices
    from wm_agents.curves import Curves
    from wm_agents.trainer import progress_bar
    from wm_bench import own
    from wm_bench.store import write_whole
    from wm_bench.studies import push, push_presets
    from wm_bench.studies.file_data import open_batches

    presets = push_presets.FULL if form == "full" else push_presets.PRESETS
    settings = changed(presets[checks.choice("preset", preset, presets)], set)
    (source,) = own.resolve([objective]).values()
    checks.number("--seed", seed, 0, MAX_SEED)
    worker = Worker(devices.choose(device), progress_bar, own=source.load() if source else None)
    objective = own.tuned_as(objective, worker)
    if out.exists():
        raise FileExistsError(f"{out} exists already; choose another name")
    batches = open_batches(data, settings.data_of(objective), seed, worker.device)
    out.parent.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(seed)
    curves = Curves()
    model, loss = push.train_model(objective, batches, settings, worker, curves, form == "full")
    write_whole(out, checkpoint.dumps(model))
    terms = ", ".join(f"{name} {points[-1][1]:.4g}" for name, points in curves.points().items())
    print(f"{out}: final loss {loss:.4g} ({terms})")
