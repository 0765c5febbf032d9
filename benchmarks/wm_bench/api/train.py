"""`wm_bench.train`"""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

from wm_agents import device as devices
from wm_agents.agent import Agent
from wm_agents.trainer import progress_bar
from wm_bench import user_objectives, user_worlds, worlds
from wm_bench.pixels import training
from wm_bench.pixels.drawn import DrawnWorld
from wm_bench.pixels.file_data import open_batches
from wm_bench.runs.cell import MAX_SEED, Worker
from wm_bench.runs.changes import Assignments, Changes
from wm_bench.runs.files import write_whole
from wm_envs import checks, datasets
from wm_envs.nuisance import Patch


def train(
    data: Path | str | None = None,
    *,
    out: Path | str | None = None,
    objective: user_objectives.Given = "jepa",
    world: user_worlds.Given | None = None,
    nuisance: str | None = None,
    policy: Callable[[Any], Any] | str | None = None,
    preset: str = "laptop",
    seed: int = 0,
    device: str = "auto",
    form: Literal["simplified", "full"] = "simplified",
    set: Assignments | None = None,
) -> Agent:
    """Train one objective, in this process, and return it with its planner.

    The arguments are the flags of `wm-bench train`, but `out` may be left out. The objective, the
    world and the policy may be the objects themselves, and `set` a dict. The agent's
    `origin["losses"]` has the final loss, and each of its terms.
    """
    checks.integer("--seed", seed, 0, MAX_SEED)
    checks.choice("form", form, ("simplified", "full"))
    out = None if out is None else Path(out).expanduser()
    if out is not None and out.exists():
        raise FileExistsError(f"{out} exists already; choose another name")
    dataset = None if data is None else datasets.read(data)
    recipe = None if dataset is None else dataset.recipe
    named = (recipe.world if recipe else worlds.DEFAULT) if world is None else world
    if not isinstance(named, str) or named not in worlds.WORLDS:
        dataset = recipe = None  # The world reads it.
    elif recipe and named != recipe.world:
        raise ValueError(f"{data} was collected in the world {recipe.world}, not in {named}")
    place = user_worlds.find(named, policy=policy, data=data if dataset is None else None)
    if nuisance and dataset is not None:
        raise ValueError(f"--nuisance cannot change the patch in the frames of {data}")
    law = {"nuisance": nuisance} if nuisance else recipe.patch if recipe else {}

    ((name, own),) = user_objectives.resolve([objective]).items()
    changes, presets = Changes.of(set or ()), place.presets(form)
    setup = presets[checks.choice("preset", preset, presets)]
    setup = changes.without([name] if own else []).apply(setup)
    kind = own.kind.with_settings(changes.of_objective(own)) if own else None
    worker = Worker(devices.choose(device), progress_bar, own=user_objectives.own_class(name, kind))
    tuning = user_objectives.tuned_as(name, kind)
    windows = setup.data_of(tuning), seed, worker.device
    if dataset is not None and isinstance(place, DrawnWorld):
        batches = open_batches(dataset, place, *windows)
    else:
        batches = place.data(Patch(**law), *windows)
    if out is not None:
        out.parent.mkdir(parents=True, exist_ok=True)
    trained = training.train(tuning, batches, setup, seed, worker, place, law)
    terms = {term: points[-1][1] for term, points in trained.curves.points().items()}
    trained.agent.origin["losses"] = {"final": trained.metrics["loss"], "terms": terms}
    if out is not None:
        write_whole(out, trained.agent.dumps())
    return trained.agent
