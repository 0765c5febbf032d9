"""A world model together with its planner: all that it takes to act, and to give the same score."""

from collections import deque
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from torch import Tensor

from wm_agents import actions as action_kinds
from wm_agents import checkpoint
from wm_agents import device as devices
from wm_agents.actions import Actions, LoggedActions
from wm_agents.distance import to_goals
from wm_agents.files import write_whole
from wm_agents.objectives import Objective
from wm_agents.planner import EndCost, Planner, PlannerSettings
from wm_agents.resizing import resized
from wm_agents.world_model import WorldModel, embed


@dataclass(eq=False)
class Agent:
    """Plans for its last predicted latent to be near a goal's. It sees frames, or vectors."""

    model: WorldModel
    planner: PlannerSettings
    size: int
    """The side of the frames that it takes, or the width of the vectors."""
    action_size: int
    """Of one env step."""
    weights: Tensor | None = None
    """(k, k). They multiply the difference from the goal's latent."""
    bf16: bool = True
    """Whether it plans in bf16, where the hardware has it."""
    origin: dict[str, Any] = field(default_factory=dict)
    """JSON values that say how it was trained, such as its `world`, `patch` and `seed`."""
    device: torch.device = devices.CPU
    actions: Actions | None = None
    """The env's or the log's, unless they are the model's own."""
    observed: list[int] | None = None
    """The shape of an observation in the log that it learned from, if that is of no world."""

    def __post_init__(self) -> None:
        self.reset()

    @property
    def sees_vectors(self) -> bool:
        return self.observed == [self.size]

    def reset(self, seed: int = 0) -> None:
        """Begin new episodes. `seed` is that of the planner's noise."""
        generator = torch.Generator().manual_seed(seed)
        given = self.action_size, self.planner, generator, action_kinds.one_hot_parts(self.actions)
        self._plans = Planner(self.model, EndCost(self._cost), *given)
        self._last_goals: Tensor | None = None
        self._waiting: deque[np.ndarray] = deque()

    def act(self, observation: Mapping[str, np.ndarray]) -> np.ndarray:
        """The next action for a goal env's observation, or for a vector env's batch of them.

        That has a "goal", and the "pixels", or for an agent of vectors the "observation".
        """
        if not (isinstance(observation, Mapping) and {*self._keys} <= observation.keys()):
            found = [*observation] if isinstance(observation, Mapping) else type(observation)
            raise ValueError(
                f'an agent needs a goal env\'s observation, with "{self._keys[0]}" and "goal", '
                f"got {found}"
            )
        given = {name: self._array(observation[name]) for name in self._keys}
        single = given["goal"].ndim <= self._rank
        if not self._waiting:
            batch = {name: own[None] for name, own in given.items()}
            self._waiting.extend(self.plan(batch)[:, 0] if single else self.plan(given))
        return self._waiting.popleft()

    def plan(self, observations: Mapping[str, np.ndarray]) -> np.ndarray:
        """For a batch of tasks, the actions (steps, tasks, m) to carry out before the next call."""
        if isinstance(self.actions, LoggedActions) and not self.actions.steers:
            raise ValueError("this agent cannot act, as its log had no actions that vary")
        seen, goals = (self._shown(self._array(observations[name])) for name in self._keys)
        if self._last_goals is None or not torch.equal(goals, self._last_goals):
            with torch.inference_mode():
                self._goals, self._last_goals = embed(self.model, goals), goals.clone()
        with devices.mixed_precision(self.device, self.bf16):
            planned = self._plans.plan(seen).cpu().numpy()
        return self.actions.to_env(planned) if self.actions else planned

    @torch.inference_mode()
    def encode(self, observations: np.ndarray) -> np.ndarray:
        """The latents of frames or vectors, as `act` takes them, each as one row: (..., k)."""
        given = self._array(observations)
        leading = given.shape[: -self._rank]
        shown = self._shown(given.reshape(-1, *given.shape[len(leading) :]))
        return embed(self.model, shown).cpu().numpy().reshape(*leading, -1)

    def to(self, device: torch.device | str) -> "Agent":
        self.device = torch.device(device)
        if isinstance(self.model, torch.nn.Module):
            self.model.to(device)
        self.weights = None if self.weights is None else self.weights.to(device)
        self.reset()
        return self

    def dumps(self) -> bytes:
        """The contents of its checkpoint file."""
        if not isinstance(self.model, Objective):
            raise ValueError(f"a checkpoint cannot describe {type(self.model).__name__}")
        fields = {name: getattr(self, name) for name in ("size", "action_size", "bf16", "origin")}
        if self.actions:
            fields["actions"] = asdict(self.actions)
        if self.observed:
            fields["observed"] = self.observed
        return checkpoint.dumps(
            self.model, fields | {"planner": asdict(self.planner)}, self.weights
        )

    def save(self, path: Path | str) -> None:
        write_whole(Path(path), self.dumps())

    @classmethod
    def load(cls, path: Path | str, objective: type[Objective] | None = None) -> "Agent":
        """On the CPU. A model of your own needs its class as `objective`."""
        model, fields, weights = checkpoint.read(path, objective)
        if fields is None:
            raise checkpoint.NoPlanner(path, model)
        with checkpoint.describing(path):
            if "actions" in fields:
                fields["actions"] = action_kinds.restored(fields["actions"])
            return cls(model, PlannerSettings(**fields.pop("planner")), weights=weights, **fields)

    @classmethod
    def loads(cls, contents: bytes, objective: type[Objective] | None = None) -> "Agent":
        """From what `dumps` gave."""
        with TemporaryDirectory() as folder:
            (path := Path(folder, "agent.safetensors")).write_bytes(contents)
            return cls.load(path, objective)

    @property
    def _keys(self) -> tuple[str, str]:
        return "observation" if self.sees_vectors else "pixels", "goal"

    @property
    def _rank(self) -> int:
        return 1 if self.sees_vectors else 3

    def _array(self, given: Any) -> np.ndarray:
        """Vectors with named columns, as a DataFrame, one of its rows or a dict has, go by name."""
        given = given._asdict() if hasattr(given, "_asdict") else given
        if self.sees_vectors and isinstance(given, list | tuple) and given and _has_names(given[0]):
            return np.stack([*map(self._array, given)])
        labels = _labels(given) if self.sees_vectors else []
        if not (any(isinstance(own, str) for own in labels) and "observations" in self.origin):
            return np.asarray(given)
        names = self.origin["observations"]
        if lacking := [name for name in names if name not in labels]:
            raise ValueError(
                f"this agent takes the columns {', '.join(names)}, but {lacking[0]} is not among "
                f"{', '.join(map(str, labels))}; rename them, or give an array in that order"
            )
        return np.stack([np.asarray(given[name]) for name in names], -1)

    def _shown(self, observations: np.ndarray) -> Tensor:
        checked = self._vectors if self.sees_vectors else self._frames
        return devices.send(checked(observations), self.device)

    def _vectors(self, vectors: np.ndarray) -> Tensor:
        vectors = np.array(vectors, np.float64)
        if vectors.shape[1:] != (self.size,):
            raise ValueError(
                f"this agent takes vectors of {self.size} numbers, got shape {vectors.shape[1:]}"
            )
        if not np.isfinite(vectors).all():
            raise ValueError("an observation or a goal holds NaN or infinity")
        return torch.from_numpy(vectors).to(self.model.networks.dtype)  # type: ignore[attr-defined]

    def _frames(self, frames: np.ndarray) -> Tensor:
        frames, own = np.require(frames, requirements=["C", "W"]), [self.size, self.size, 3]
        if frames.dtype != np.uint8 or [*frames.shape[1:]] not in (own, self.observed):
            advice = "" if self.observed else f"; make the env with size={self.size}"
            raise ValueError(
                f"this agent takes uint8 frames of {' × '.join(map(str, self.observed or own))}, "
                f"but got {frames.dtype} of shape {frames.shape[1:]}{advice}"
            )
        return resized(torch.from_numpy(frames), self.size)

    def _cost(self, states: Tensor, tasks: slice) -> Tensor:
        return to_goals(self.model, states, self._goals[tasks], self.weights)


def _has_names(row: Any) -> bool:
    return hasattr(row, "_asdict") or bool(_labels(row))


def _labels(table: Any) -> list[Any]:
    if hasattr(table, "keys"):
        return [*table.keys()]
    if isinstance(table, np.ndarray | np.void):
        return [*(table.dtype.names or ())]
    return [*getattr(table, "column_names", getattr(table, "columns", ()))]
