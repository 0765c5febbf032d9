"""A world model together with its planner: all that it takes to act, and to give the same score."""

from collections import deque
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from wm_agents import actions as action_kinds
from wm_agents import checkpoint
from wm_agents import device as devices
from wm_agents.actions import Actions, DiscreteActions
from wm_agents.objectives import Objective
from wm_agents.planner import Planner, PlannerSettings
from wm_agents.world_model import WorldModel, embed, expect


@dataclass(eq=False)
class Agent:
    """Plans for its last predicted latent to be near a goal image's. It sees only pixels."""

    model: WorldModel
    planner: PlannerSettings
    size: int
    """The side of the frames that it takes."""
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
    """The env's, unless they are the model's own."""

    def __post_init__(self) -> None:
        self.reset()

    def reset(self, seed: int = 0) -> None:
        """Begin new episodes. `seed` is that of the planner's noise."""
        generator = torch.Generator().manual_seed(seed)
        discrete = isinstance(self.actions, DiscreteActions)
        given = self.action_size, self.planner, generator, discrete
        self._plans = Planner(self.model, self._cost, *given)
        self._goal_frames: Tensor | None = None
        self._waiting: deque[np.ndarray] = deque()

    def act(self, observation: Mapping[str, np.ndarray]) -> np.ndarray:
        """The next action for a goal env's observation, or for a vector env's batch of them."""
        if not (isinstance(observation, Mapping) and {"pixels", "goal"} <= observation.keys()):
            found = [*observation] if isinstance(observation, Mapping) else type(observation)
            raise ValueError(
                f'an agent needs a goal env\'s observation, with "pixels" and "goal", got {found}'
            )
        single = np.ndim(observation["pixels"]) == 3
        if not self._waiting:
            batch = {name: np.asarray(observation[name])[None] for name in ("pixels", "goal")}
            self._waiting.extend(self.plan(batch)[:, 0] if single else self.plan(observation))
        return self._waiting.popleft()

    def plan(self, observations: Mapping[str, np.ndarray]) -> np.ndarray:
        """For a batch of tasks, the actions (steps, tasks, m) to carry out before the next call."""
        frames, goals = (self._frames(observations[name]) for name in ("pixels", "goal"))
        if self._goal_frames is None or not torch.equal(goals, self._goal_frames):
            with torch.inference_mode():
                self._goals, self._goal_frames = embed(self.model, goals)[:, None], goals.clone()
        with devices.mixed_precision(self.device, self.bf16):
            planned = self._plans.plan(frames).cpu().numpy()
        return self.actions.to_env(planned) if self.actions else planned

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
        return checkpoint.dumps(
            self.model, fields | {"planner": asdict(self.planner)}, self.weights
        )

    def save(self, path: Path | str) -> None:
        Path(path).write_bytes(self.dumps())

    @classmethod
    def load(cls, path: Path | str, objective: type[Objective] | None = None) -> "Agent":
        """On the CPU. A model of your own needs its class as `objective`."""
        model, fields, weights = checkpoint.read(path, objective)
        if fields is None:
            raise checkpoint.NoPlanner(path, model)
        if "actions" in fields:
            fields["actions"] = action_kinds.restored(fields["actions"])
        return cls(model, PlannerSettings(**fields.pop("planner")), weights=weights, **fields)

    def _frames(self, frames: np.ndarray) -> Tensor:
        frames = np.require(frames, requirements=["C", "W"])
        if frames.dtype != np.uint8 or frames.shape[1:] != (self.size, self.size, 3):
            raise ValueError(
                f"this agent takes uint8 frames of {self.size} × {self.size} × 3, but got "
                f"{frames.dtype} of shape {frames.shape[1:]}; make the env with size={self.size}"
            )
        return torch.from_numpy(frames).to(self.device)

    def _cost(self, states: Tensor, actions: Tensor) -> Tensor:
        differences = expect(self.model, states[-1]) - self._goals
        with devices.full_precision(self.device):
            weighted = differences if self.weights is None else differences @ self.weights
            return weighted.square().sum(-1)
