"""What decides how models are trained and judged. Each setting is here once."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, Self

from wm_agents.networks.pixels import PixelSettings
from wm_agents.objectives.base import ObjectiveSettings
from wm_agents.planner import PlannerSettings, Search
from wm_agents.settings import at_least_one, override
from wm_agents.trainer import TrainSettings
from wm_bench.pixels.data import DataSettings
from wm_bench.pixels.nuisances import Knobs
from wm_envs import checks

Nested = Mapping[str, Any]
"""Changes to settings, such as {"training": {"steps": 10}}."""


@dataclass(frozen=True)
class Tuning:
    """All that decides how one objective trains. Ours are tuned on seeds from 100 up."""

    data: DataSettings
    networks: PixelSettings
    losses: ObjectiveSettings
    training: TrainSettings
    full: bool = False
    """Whether it takes its full form. JEPA's form is chosen by its losses."""
    refit_steps: int = 1_500
    """Steps for the predictor of an objective whose own cannot be rolled out."""
    distance_floor: float | None = None
    """If given, the distance to the goal is weighted by `error_weights`, with this floor."""
    error_batches: int = 16
    """Batches of training data on which `error_weights` measures the model's errors."""

    def __post_init__(self) -> None:
        at_least_one(self, "error_batches")

    def but(self, **changes: Any) -> "Tuning":
        """A dict changes the members of a group, as in `but(training={"steps": 10})`."""
        groups = {name: own for name, own in changes.items() if isinstance(own, dict)}
        changed = {name: replace(getattr(self, name), **own) for name, own in groups.items()}
        return replace(self, **changes | changed)


SHARED = tuple(field.name for field in fields(Tuning))
"""A path that starts with one of these changes every objective's tuning."""


@dataclass(frozen=True)
class Setup(Knobs):
    """Each objective's tuning, and the one test of them all."""

    tunings: dict[str, Tuning]
    planner: Search
    tasks: int = 200
    """Held-out goal tasks for each seed."""
    probe_scenes: int = 12_000
    """Held-out frames on which the probes are fitted and scored."""

    def __post_init__(self) -> None:
        at_least_one(self, "tasks")
        checks.integer("probe_scenes", self.probe_scenes, 2)

    def planner_of(self, objective: str = "jepa") -> PlannerSettings:
        """It takes the blocks of actions on which that objective trains."""
        data = self.tunings[objective].data
        return PlannerSettings(**vars(self.planner), block=data.block, memory=data.memory)

    def only(self, *objectives: str) -> Self:
        return replace(self, tunings={n: own for n, own in self.tunings.items() if n in objectives})

    def each(self, change: Callable[[Tuning], Tuning]) -> Self:
        return replace(self, tunings={name: change(own) for name, own in self.tunings.items()})

    def changed(self, changes: Nested) -> Self:
        """What is said of one tuning, under `tunings`, goes before what is said of all."""
        for name in changes:
            checks.choice("setting", name, [*SHARED, *vars(self)])
        shared = {name: own for name, own in changes.items() if name in SHARED}
        rest = {name: own for name, own in changes.items() if name not in SHARED}
        return override(self.each(lambda own: override(own, shared)), rest)
