"""`wm-bench train`"""

from pathlib import Path
from typing import Literal

from wm_bench.cell import MAX_SEED, Worker
from wm_envs import checks


def train(
    data: Path,
    /,
    out: Path,
    objective: str = "jepa",
    preset: str = "laptop",
    seed: int = 0,
    device: Literal["auto", "cpu", "cuda"] = "auto",
) -> None:
    """Train one objective on a dataset's frames, as the push experiment does, and save the model.

    Args:
        data: A state file, a Minari folder or an HDF5 file in LeWorldModel's layout.
        out: The new checkpoint, a safetensors file.
        objective: vae, obs, e2c, dreamer or jepa.
        preset: smoke (checks only the wiring), demo or laptop.
        seed: Of the weights and the order of batches.
        device: Where to train; auto is CUDA when there is a GPU.
    """
    import torch

    from wm_agents import checkpoint
    from wm_agents import device as devices
    from wm_agents.trainer import progress_bar
    from wm_bench.store import write_whole
    from wm_bench.studies import push
    from wm_bench.studies.file_data import open_batches

    settings = push.PRESETS[checks.choice("preset", preset, push.PRESETS)]
    checks.choice("objective", objective, settings.tunings)
    checks.number("--seed", seed, 0, MAX_SEED)
    worker = Worker(devices.choose(device), progress_bar)
    if out.exists():
        raise FileExistsError(f"{out} exists already; choose another name")
    batches = open_batches(data, settings.data, seed, worker.device)
    out.parent.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(seed)
    model, loss = push.train_model(objective, batches, settings, worker)
    write_whole(out, checkpoint.dumps(model))
    print(f"{out}: final loss {loss:.4g}")
