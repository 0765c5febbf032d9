"""The unit of work: a run is a list of independent cells."""

import re
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from wm_agents.loss_weights import OBJECTIVE_NAMES

if TYPE_CHECKING:
    import torch

    from wm_agents.curves import LossLog, Progress
    from wm_agents.objectives import Objective
    from wm_agents.snapshots import Snapshots

MAX_SEED = 2**32 - 1
SNAPSHOT_SECONDS = 30.0
HEADLINE_METRICS = ("success", "cost", "loss")
"""The first of these that a cell has stands for it."""
REFERENCES = {
    "ppo": "PPO",
    "sac": "SAC",
    "no-action": "No action",
    "random": "Random",
    "held-random": "Held random",
    "walk": "Walk",
    "oracle": "Oracle",
}
"""The agents that learn no world model, with their labels."""
LINEAR = ("SpectralModes-v0", "SpectralCircles-v0")
"""The envs that are not worlds with tasks."""
UNNAMED = (*LINEAR, "NuisancePushGoal-v0")
"""The envs that names leave out, as they did when each experiment had only one."""


Fit = Callable[[Any, int], Any]
"""A user's own training: from data and a seed to an object with `encode` and `predict`."""


def part_name(experiment: str, env: str) -> str:
    """A part of a run is one experiment in one world. This is its key in run.json."""
    return experiment if env in UNNAMED else f"{experiment}@{safe_name(env)}"


def safe_name(env: str) -> str:
    """For a file's name, in which an underscore ends the part."""
    return re.sub(r"[^\w.-]|_", "-", env)


@dataclass(frozen=True)
class Cell:
    """One model, or one reference agent, trained and judged once."""

    experiment: str
    env: str
    condition: str
    objective: str
    form: str
    """`linear`, `simplified`, `full` or `reference`."""
    variant: str
    """Empty for an experiment's main rows. Swept values follow as NAME=VALUE, after spaces."""
    seed: int

    @property
    def part(self) -> str:
        return part_name(self.experiment, self.env)

    @property
    def is_on_pixels(self) -> bool:
        return self.env not in LINEAR

    @property
    def name(self) -> str:
        """Unique within a run, and safe as a file's name."""
        # On a disk that ignores case, a user's JEPA would share a file with our full jepa.
        twin = self.objective not in OBJECTIVE_NAMES and self.objective.lower() in OBJECTIVE_NAMES
        form = f"{self.form}-own" if twin else self.form
        condition = self.condition.replace("_", "%5F")  # An underscore ends it.
        parts = [self.part, condition, self.objective, form, quote(self.variant, "=, ")]
        return "_".join([*filter(None, parts), f"seed{self.seed}"]).replace(" ", "+")

    @property
    def swept(self) -> str:
        """The swept values in its variant."""
        return " ".join(word for word in self.variant.split() if "=" in word)

    @property
    def unswept(self) -> "Cell":
        """As its experiment knows it."""
        return replace(self, variant=self.variant.removesuffix(self.swept).strip())

    @property
    def kind(self) -> "Cell":
        """The same for all its seeds and conditions."""
        return replace(self, condition="", seed=0)

    def control(self, variant: str) -> "Cell":
        return replace(self, variant=variant).joined(self.swept)

    def joined(self, swept: str) -> "Cell":
        return replace(self, variant=f"{self.variant} {swept}".strip()) if swept else self


@dataclass(frozen=True)
class Outcome:
    """What a cell measured."""

    metrics: dict[str, float]
    per_task: list[float] = field(default_factory=list)
    """Each task's success, or each episode's cost."""
    checkpoint: bytes | None = None
    details: dict[str, Any] = field(default_factory=dict)
    """JSON values that a figure needs, beyond the metrics."""
    controls: "dict[str, Outcome]" = field(default_factory=dict)
    """What else the same model measured. Each is stored as the cell of that variant."""


@dataclass(frozen=True)
class Worker:
    """What the runner lends to a cell."""

    device: "torch.device"
    progress: "Progress" = iter
    snapshots: "Callable[[], Snapshots | None]" = lambda: None
    """Called once for each training of the cell, in their order."""
    clock: Callable[[], float] = time.perf_counter
    """In seconds. It moves on by a resumed training's earlier time."""
    own: "type[Objective] | Fit | None" = None
    """The cell's objective, unless it is one of the article's five."""
    log: "LossLog | None" = None
    """Is told a step, and the loss's terms, if someone watches the curves."""
    show: "LossLog | None" = None
    """The same for what else is measured while a model trains."""
    trained: bytes | None = None
    """The checkpoint of a model that is only to be tested, if the cell is a control of it."""

    @property
    def kind(self) -> "type[Objective] | None":
        """`own`, if it is a class for our trainer."""
        return self.own if isinstance(self.own, type) else None

    @property
    def fit(self) -> Fit | None:
        """`own`, if it is a function."""
        return None if self.kind else self.own
