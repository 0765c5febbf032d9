"""`wm_bench.train`"""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from wm_agents import device as devices
from wm_agents.agent import Agent
from wm_agents.erasing.eraser import eraser_of
from wm_agents.files import check_writable, numbered, write_whole
from wm_agents.trainer import progress_bar
from wm_bench import worlds
from wm_bench.cell import MAX_SEED, Worker
from wm_bench.given import user_data, user_objectives
from wm_bench.given.signals import guarded
from wm_bench.pixels import footprint, training
from wm_bench.pixels.nuisances import chosen
from wm_bench.pixels.source import Source
from wm_bench.pixels.tasks import World
from wm_bench.runs.changes import Assignments, Changes
from wm_bench.worlds import user_worlds
from wm_bench.worlds.logs.collected import Collected, source_of
from wm_bench.worlds.logs.held_out import choose
from wm_envs import checks
from wm_envs.nuisance.lookup import Choice


@guarded()
def train(
    data: user_data.Given | None = None,
    *,
    out: Path | str | None = None,
    objective: user_objectives.Given = "jepa",
    world: user_worlds.Given | None = None,
    world_option: user_worlds.Options | None = None,
    nuisance: Choice = None,
    policy: Callable[[Any], Any] | str | None = None,
    preset: str = "laptop",
    seed: int = 0,
    device: str = "auto",
    form: Literal["simplified", "full"] = "simplified",
    set: Assignments | None = None,
    held_out: int | None = None,
    **reading: Any,
) -> Agent:
    """Train one objective, in this process, and return it with its planner.

    The arguments are the flags of `wm-bench train`, but `out` may be left out. The objective, the
    world, the nuisance and the policy may be the objects themselves, and `world_option` and `set`
    dicts. The agent's `origin["losses"]` has the final loss, and the last point of each term's
    curve. With an eraser, `origin["erased"]` says what that blanked. `origin["held_out"]` marks
    the episodes of a dataset that it did not train on, on which `audit(agent, data=...)` scores it.
    """
    checks.integer("--seed", seed, 0, MAX_SEED)
    checks.choice("form", form, ("simplified", "full"))
    if out is not None:
        if (out := Path(out).expanduser()).exists():
            raise FileExistsError(f"{out} exists already; choose another name")
        check_writable(out)
    ((name, own),) = user_objectives.resolve([objective]).items()
    dataset = user_data.opened(data, **reading)
    keywords = {} if nuisance is None else chosen(nuisance)
    source: Source
    unseen: dict[int, str] = {}
    if dataset is None or world not in (None, *worlds.WORLDS):
        named = worlds.DEFAULT if world is None else world
        source = user_worlds.find(named, world_option, policy=policy, data=dataset)
        if held_out:
            raise ValueError("--held-out is for a log, and this trains in a world, which has tasks")
    elif world_option:
        raise ValueError(f"--world-option cannot change the frames of {dataset.path}")
    elif policy is not None:
        raise ValueError("give --policy or a dataset, not both")
    else:
        source = source_of(dataset, world)
        if nuisance and isinstance(source, Collected):
            raise ValueError(
                f"--nuisance cannot change the frames of {dataset.path}, which are a world's; "
                "give it to collect"
            )
        source.held_out = [*(unseen := choose(dataset, held_out))]

    changes = Changes.of(set or ())
    presets = source.recipes.full if form == "full" else source.recipes.usual
    setup = presets[checks.choice("preset", preset, presets)]
    setup = changes.without([name] if own else []).apply(setup)
    if setup.knobs() and not (isinstance(source, World) or nuisance):
        raise ValueError(f"--set {min(setup.knobs())} cannot change the frames of a dataset")
    kind = own.as_class().with_settings(changes.of_objective(own)) if own else None
    worker = Worker(devices.choose(device), progress_bar, own=kind)
    tuning = user_objectives.tuned_as(name, kind)
    if dataset is None or dataset.frame:
        footprint.check_batches(setup.tunings[tuning].data)
    trained = training.train(tuning, source, keywords | setup.knobs(), setup, seed, worker)
    terms = {term: points[-1][1] for term, points in trained.curves.points().items()}
    origin = trained.agent.origin
    origin["losses"] = {"final": trained.metrics["loss"], "terms": terms}
    if unseen:
        origin["held_out"] = [*unseen.values()]
    if eraser := eraser_of(trained.agent.model):
        origin["erased"] = eraser.in_words(origin.get("observations", ()))
    if out is not None:
        _save(trained.agent, out)
    return trained.agent


def _save(agent: Agent, out: Path) -> None:
    """If another command has taken that name meanwhile, both models are kept."""
    contents = agent.dumps()
    for path in numbered(out):
        with suppress(FileExistsError):
            write_whole(path, contents, new=True)
            break
    if path != out:
        raise FileExistsError(f"{out} appeared during the training, so this model is in {path}")
