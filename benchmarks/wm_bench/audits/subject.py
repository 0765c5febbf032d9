"""What `MODEL` may be, opened as an agent."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch

from wm_agents import device as devices
from wm_agents.agent import Agent
from wm_agents.checkpoint import NoPlanner
from wm_agents.networks.pixels import PixelNetworks
from wm_agents.objectives import Objective
from wm_agents.planner import PlannerSettings
from wm_bench.given import user_objectives
from wm_bench.measures import evaluation
from wm_bench.pixels import outsider
from wm_bench.pixels.tasks import World
from wm_bench.worlds.saved import load
from wm_envs import user_code

HUB = "hf:"
KINDS = "a checkpoint, a LeWorldModel folder, hf:NAME, or FILE.py:NAME"


@dataclass(frozen=True)
class Subject:
    name: str
    model: Any
    """As it was given."""
    agent: Agent
    plans: bool
    """Whether it predicts, from the actions of the world or the log."""
    notes: tuple[str, ...] = ()
    """What a reader of its results should know."""

    @property
    def trains_here(self) -> bool:
        """Whether advice on our trainer's settings is of use."""
        model = self.model.model if isinstance(self.model, Agent) else self.model
        return isinstance(model, Objective)


def opened(
    given: Any, objective: user_objectives.Given | None, device: str, tokens: bool
) -> tuple[str, Any]:
    """Its name, and an agent of ours or another model. Only what we load is moved to `device`."""
    where, text = devices.choose(device), str(given)
    if not isinstance(given, str | Path):
        is_model = isinstance(given, torch.nn.Module) or hasattr(given, "encode")
        is_maker = isinstance(given, type) or (callable(given) and not is_model)
        model = _made(given) if is_maker else given
        return type(model.model if isinstance(model, Agent) else model).__name__, model
    path = Path(given).expanduser()
    if text.startswith(HUB):
        from wm_bench.foreign import pretrained

        return text.removeprefix(HUB), pretrained.load(text.removeprefix(HUB), tokens).to(where)
    if (path / "run.json").exists():
        raise ValueError(f"{path} is a run's folder; name one of the files in its checkpoints")
    if path.is_dir():
        from wm_bench.foreign import leworldmodel

        return path.resolve().name, leworldmodel.load(path).to(where)
    if (path.is_file() and path.suffix.lower() == ".safetensors") or _is_other_checkpoint(path):
        try:
            return path.stem, load(path, objective).to(where)
        except NoPlanner as error:
            return path.stem, error.model.to(where)
    if user_code.is_spec(text):
        return text.rpartition(":")[2], _made(user_code.function(text, "MODEL"))
    found = "is none of these" if path.exists() else "does not exist"
    raise ValueError(
        f"a model must be {KINDS}, and {text} {found}. For weights of your own, write a function "
        "that loads them and returns an object with encode"
    )


def check_sees_frames(name: str, model: Any) -> None:
    bare = isinstance(model, Objective) and not isinstance(model.networks, PixelNetworks)
    if bare or (isinstance(model, Agent) and model.sees_vectors):
        raise ValueError(f"{name} is a model of vectors, and an audit needs a model of frames")


def subject_of(name: str, model: Any, world: World) -> Subject:
    misfit = f"Its predictor takes other actions than those of {world.title}, so it is not used."
    if isinstance(model, Agent):
        fits = evaluation.fits(model, world)
        return Subject(name, model, replace(model), fits, () if fits else (misfit,))
    laptop = world.recipes.laptop
    usual = laptop.planner_of(), world.action_size, laptop.tunings["jepa"].data.size
    subject = outside(name, model, *usual, misfit)
    subject.agent.actions = world.actions
    return subject


def outside(
    name: str, model: Any, planner: PlannerSettings, action_size: int, usual: int, misfit: str
) -> Subject:
    """Of what is no agent. It has that planner and frames of the `usual` side, unless it says."""
    planner, size = _planner(model, planner), getattr(model, "size", None)
    width = (planner.memory + 1) * planner.block * action_size
    fits = getattr(model, "action_size", action_size) == action_size
    if isinstance(model, Objective) and isinstance(model.networks, PixelNetworks):
        size, fits = model.networks.size, model.networks.action_size == width
    shown, drawn = outsider.adapted(model, usual if size is None else size)
    device = devices.CPU
    if isinstance(model, torch.nn.Module):
        device = next((each.device for each in model.state_dict().values()), device)
    agent = Agent(shown, planner, drawn, action_size, None, False, {}, device)
    predicts = outsider.has(model, "predict")
    notes = tuple(getattr(model, "notes", ()))
    if predicts and not fits:
        notes += (misfit,)
    return Subject(name, model, agent, predicts and fits, notes)


def _is_other_checkpoint(path: Path) -> bool:
    """One of ours under any name: a safetensors file has a length, and then JSON."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(9)[8:] == b"{"


def _made(make: Any) -> Any:
    try:
        return make()
    except Exception as error:
        name = getattr(make, "__name__", make)
        raise user_code.failure(f"{name} fails when it is called with no argument", error) from None


def _planner(model: Any, usual: PlannerSettings) -> PlannerSettings:
    if isinstance(own := getattr(model, "planner", None), PlannerSettings):
        return own
    if isinstance(block := getattr(model, "block", None), int):
        return replace(usual, block=block, memory=0)
    return usual
