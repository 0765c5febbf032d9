"""`wm-bench train`"""

from dataclasses import replace
from pathlib import Path
from typing import Literal

from wm_bench.commands.changes import Assignments, changed
from wm_bench.runs.cell import MAX_SEED, Worker
from wm_envs import checks


def train(
    data: Path | None = None,
    /,
    *,
    out: Path,
    objective: str = "jepa",
    preset: str = "laptop",
    seed: int = 0,
    device: Literal["auto", "cpu", "cuda"] = "auto",
    form: Literal["simplified", "full"] = "simplified",
    set: Assignments = (),
    world: str | None = None,
) -> None:
    """Train one objective on a dataset's frames, and save it with its planner.

    Args:
        data: A state file, a Minari folder or an HDF5 file in LeWorldModel's layout. Without
            one, episodes are collected in the world, under the grey patch.
        out: The new checkpoint, a safetensors file.
        objective: vae, obs, e2c, dreamer or jepa, or your own as FILE.py:CLASS or MODULE:CLASS.
        preset: smoke (checks only the wiring), demo, laptop, gpu or paper.
        seed: Of the weights and the order of batches.
        device: Where to train; auto is CUDA when there is a GPU.
        form: full trains as the experiment push does. JEPA has SIGReg in both forms.
        set: Changes to the preset, as for `run`.
        world: push, reacher or rooms, whose presets and planner it takes; by default the one in
            which the dataset was collected, or else push.
    """
    from wm_agents import device as devices
    from wm_agents.trainer import progress_bar
    from wm_bench import user_objectives, worlds
    from wm_bench.pixels import training
    from wm_bench.pixels.file_data import open_batches
    from wm_bench.runs.files import write_whole
    from wm_envs import datasets
    from wm_envs.nuisance import Patch

    dataset = None if data is None else datasets.read(data)
    recipe = None if dataset is None else dataset.recipe
    if recipe and world not in (None, recipe.world):
        raise ValueError(f"{data} was collected in the world {recipe.world}, not in {world}")
    place = worlds.find(world or (recipe.world if recipe else worlds.DEFAULT))
    presets = place.presets(form)
    setup = changed(presets[checks.choice("preset", preset, presets)], set)
    # No plan is made here, so the planner follows the data.
    blocks = {name: getattr(setup.data, name) for name in ("block", "memory")}
    setup = replace(setup, planner=replace(setup.planner, **blocks))
    ((name, source),) = user_objectives.resolve([objective]).items()
    checks.number("--seed", seed, 0, MAX_SEED)
    own = user_objectives.own_class(name, source)
    worker = Worker(devices.choose(device), progress_bar, own=own)
    tuning = user_objectives.tuned_as(name, own)
    if out.exists():
        raise FileExistsError(f"{out} exists already; choose another name")
    windows = setup.data_of(tuning), seed, worker.device
    batches = (
        place.data(Patch(), *windows) if dataset is None else open_batches(dataset, place, *windows)
    )
    out.parent.mkdir(parents=True, exist_ok=True)
    origin = {"world": place.name, "patch": recipe.patch if recipe else {}}
    trained = training.train(tuning, batches, setup, seed, worker, **origin)
    write_whole(out, trained.agent.dumps())
    terms = ", ".join(f"{term} {own[-1][1]:.4g}" for term, own in trained.curves.points().items())
    print(f"{out}: final loss {trained.metrics['loss']:.4g} ({terms})")
