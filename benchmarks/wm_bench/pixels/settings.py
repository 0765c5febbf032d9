"""What decides how a model of frames is trained and judged."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from wm_agents.networks.pixels import PixelSettings
from wm_agents.objectives.base import ObjectiveSettings
from wm_agents.planner import PlannerSettings
from wm_agents.settings import at_least_one, override
from wm_agents.trainer import TrainSettings
from wm_bench.pixels.data import DataSettings
from wm_envs import checks

Law = Mapping[str, Any]
"""A goal env's keywords for the patch."""
Changes = Mapping[str, Any]
"""Nested changes to a `Setup`. Those under `tuning` are to the tuning of the cell's objective."""


@dataclass(frozen=True)
class Tuning:
    """What is tuned for each objective apart, on seeds from 100 up."""

    networks: PixelSettings
    losses: ObjectiveSettings
    pace: float = 1.0
    """Its steps, as a share of the training's. This is what gives objectives an equal time."""
    window: int | None = None
    """Frames in a window, in place of the data's. A batch still holds as many frames."""
    blind: float | None = None
    """The share of the steps without actions, in place of the training's."""
    learning_rate: float | None = None
    """In place of the training's."""
    batch: int | None = None
    """Windows of the data's length in a batch, in place of the data's."""

    def __post_init__(self) -> None:
        if self.pace <= 0:
            raise ValueError(f"pace must be above 0, got {self.pace}")


@dataclass(frozen=True)
class Setup:
    data: DataSettings
    tunings: dict[str, Tuning]
    training: TrainSettings
    planner: PlannerSettings
    refit_steps: int = 5_000
    """Steps for the predictor of an objective whose own cannot be rolled out."""
    tasks: int = 200
    """Held-out goal tasks for each seed."""
    probe_scenes: int = 12_000
    """Held-out frames on which the probes are fitted and scored."""
    distance_floor: float | None = None
    """If given, the distance to the goal is weighted by `error_weights`, with this floor."""
    full: bool = False
    """Whether the objectives take their full forms. JEPA's form is chosen by its tuning."""
    conditions: dict[str, Law] = field(default_factory=dict)
    """The patch that each of an experiment's conditions stands for."""
    variants: dict[str, Changes] = field(default_factory=dict)
    """What each of its variants changes."""
    error_batches: int = 16
    """Batches of training data on which `error_weights` measures the model's errors."""

    def __post_init__(self) -> None:
        at_least_one(self, "tasks", "error_batches")
        checks.integer("probe_scenes", self.probe_scenes, 2)
        for objective in self.tunings:
            self.data_of(objective)  # These check the tuning.
            self.training_of(objective)

    def data_of(self, objective: str) -> DataSettings:
        data, tuning = self.data, self.tunings[objective]
        window = tuning.window or data.window
        frames = data.window * (data.batch if tuning.batch is None else tuning.batch)
        return replace(data, window=window, batch=frames // window)

    def training_of(self, objective: str) -> TrainSettings:
        tuning, training = self.tunings[objective], self.training
        blind = training.blind if tuning.blind is None else tuning.blind
        rate = training.learning_rate if tuning.learning_rate is None else tuning.learning_rate
        steps = math.ceil(tuning.pace * training.steps)
        return replace(training, steps=steps, blind=blind, learning_rate=rate)

    def changed(self, changes: Changes, objective: str) -> "Setup":
        rest = {name: value for name, value in changes.items() if name != "tuning"}
        return override(self, rest | {"tunings": {objective: changes.get("tuning", {})}})

    def varied(self, variant: str, objective: str) -> "Setup":
        return self.changed(self.variants[variant], objective) if variant else self

    def check_blocks(self) -> None:
        for name in ("block", "memory"):
            if getattr(self.data, name) != getattr(self.planner, name):
                raise ValueError(f"data.{name} and planner.{name} must be equal")
