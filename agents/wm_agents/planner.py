"""Model-predictive control by sampling plans, for many tasks at once."""

import math
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, field

import torch
from torch import Tensor

from wm_agents import finite
from wm_agents.settings import at_least_one, check_choice
from wm_agents.world_model import StatefulModel, WorldModel

Cost = Callable[[Tensor, Tensor], Tensor]
"""From what the model predicts (horizon, tasks, samples, ...) and the actions that lead to them
(horizon, tasks, samples, block × m) to each plan's cost (tasks, samples)."""
CPU_ROWS = 2048
"""Plans that a CPU rolls out at once, so that the predictor's activations stay in its cache. In
bf16 it takes twice as many."""
CPU_NUMBERS, GPU_NUMBERS = 2**21, 2**28
"""Fewer are rolled out at once if their states would have more numbers than this."""


@dataclass(frozen=True)
class EndCost:
    """A cost of where plans end. No path is kept for it, and only a few tasks' ends at a time."""

    of: Callable[[Tensor, slice], Tensor]
    """From the last states (tasks, samples, ...) of those tasks to their costs (tasks, samples)."""


@dataclass(frozen=True)
class Search:
    """How plans are searched for. One step of the model is a block of env steps."""

    horizon: int
    """Blocks in a plan."""
    samples: int
    """Plans that are tried in each iteration."""
    iterations: int
    """Rounds of sampling for one plan."""
    elites: int
    """The best samples, which `cem` fits the next round to."""
    deviation: float
    """The standard deviation of the first iteration's samples."""
    limit: float = 1.0
    """Actions stay within ±limit."""
    _: KW_ONLY
    execute: int = 1
    """Blocks carried out before planning again."""
    shrink: bool = False
    """Keep a plan's end fixed as its blocks are carried out, and start anew once it is reached.

    With a cost on the last latent alone, a horizon that never shrinks puts the work off for ever.
    """
    shared_noise: float = 0.0
    """The share of the noise's variance that is common to a block's steps."""
    method: str = "cem"
    """How the samples' costs move the next iteration's: `cem` or `mppi`."""
    temperature: float = 0.3
    """MPPI's, as a share of the gap between the median cost and the least."""

    def __post_init__(self) -> None:
        at_least_one(self, "horizon", "samples", "elites", "execute")
        check_choice("method", self.method, METHODS)
        if not self.temperature > 0:
            raise ValueError(f"temperature must be above 0, got {self.temperature}")


@dataclass(frozen=True)
class PlannerSettings(Search):
    """A search, and the actions that the model takes."""

    block: int = 1
    """Env steps in a block."""
    memory: int = field(default=0, kw_only=True)
    """Earlier blocks that `predict` gets in front of the current one, zeros at first."""

    def __post_init__(self) -> None:
        super().__post_init__()
        at_least_one(self, "block")


def _cem(plans: Tensor, costs: Tensor, settings: PlannerSettings) -> tuple[Tensor, Tensor]:
    """The cross-entropy method: the mean and deviation of the elites."""
    best = costs.topk(settings.elites, largest=False).indices
    elites = plans[:, torch.arange(len(best), device=best.device)[:, None], best]
    mean = elites.mean(2, keepdim=True)
    return mean, (elites - mean).square().mean(2, keepdim=True).sqrt()


def _mppi(plans: Tensor, costs: Tensor, settings: PlannerSettings) -> tuple[Tensor, Tensor]:
    """Path-integral control (Williams et al., 2017): all plans, weighted by exp(−cost/λ).

    The deviation stays. λ follows the costs' spread, as each model's latent has its own scale.
    """
    excess = costs.float() - costs.amin(1, keepdim=True)
    scale = settings.temperature * excess.median(1, keepdim=True).values
    weights = (-excess / scale.clamp(min=1e-30)).softmax(1)
    mean = (weights[..., None] * plans).sum(2, keepdim=True)
    return mean, torch.full_like(mean, settings.deviation)


METHODS = {"cem": _cem, "mppi": _mppi}
"""From plans (horizon, tasks, samples, block × m) and their costs, to the next ones' Gaussian."""


class Planner:
    """Plans one episode of each task. A plan starts from what is left of the last one.

    The state of a `StatefulModel` is carried through the actions that were carried out.
    All tasks draw the same noise, so a task's plan does not depend on its place in the batch.

    Each `discrete` part of a sampled action becomes the one-hot vector of its largest number. The
    best sample is then carried out, as a mean of such plans is no plan.
    """

    def __init__(
        self,
        model: WorldModel,
        cost: Cost | EndCost,
        action_size: int,
        settings: PlannerSettings,
        generator: torch.Generator,
        discrete: Sequence[slice] = (),
    ) -> None:
        self.model, self.cost, self.settings, self.discrete = model, cost, settings, discrete
        self.action_size, self.generator = action_size, generator
        self._blocks: Tensor | None = None
        """(blocks, tasks, block × m): the last `memory` carried out, then the rest of the plan."""
        self._expected: Tensor | None = None
        """A stateful model's prediction for the next call."""

    @torch.inference_mode()
    def plan(self, observations: Tensor) -> Tensor:
        """The actions (execute × block, tasks, m) to carry out before the next call."""
        settings, model = self.settings, self.model
        if isinstance(model, StatefulModel) and self._expected is not None:
            latents = model.correct(self._expected, observations)
        else:
            latents = model.encode(observations)
        width = settings.block * self.action_size
        blocks = latents.new_zeros(
            (settings.memory + settings.horizon, len(latents), width), dtype=torch.float32
        )
        if (left := self._blocks) is not None:
            blocks[: len(left)] = left
            if settings.shrink and len(left) > settings.memory:
                blocks = left
        past = blocks[: settings.memory]
        mean = self._optimise(latents, past, blocks[settings.memory :])
        chosen = mean[: settings.execute]
        self._blocks = torch.cat([past, mean])[len(chosen) :]
        if isinstance(model, StatefulModel):
            self._expected = self._roll_out(latents, past, chosen)[-1]
        return chosen.unflatten(-1, (settings.block, -1)).transpose(1, 2).flatten(0, 1)

    def _optimise(self, latents: Tensor, past: Tensor, mean: Tensor) -> Tensor:
        settings = self.settings
        latents = latents[:, None].expand(-1, settings.samples, *latents.shape[1:])
        past = past[:, :, None].expand(-1, -1, settings.samples, -1)
        mean = mean[:, :, None]
        deviation = torch.full_like(mean, settings.deviation)
        for _ in range(settings.iterations):
            plans = torch.addcmul(mean, deviation, self._noise(len(mean)).to(mean.device))
            if self.discrete:
                plans = self._one_hot(plans)
            else:
                plans.clamp_(-settings.limit, settings.limit)
            costs = self._costs(latents, past, plans)
            mean, deviation = METHODS[settings.method](plans, finite.costs(costs), settings)
        if self.discrete and settings.iterations:
            return plans[:, torch.arange(len(costs), device=costs.device), costs.argmin(1)]
        return mean[:, :, 0]

    def _costs(self, latents: Tensor, past: Tensor, plans: Tensor) -> Tensor:
        rows = (CPU_NUMBERS if latents.is_cpu else GPU_NUMBERS) // latents[0, 0].numel()
        if latents.is_cpu:
            rows = min(rows, CPU_ROWS * (2 if torch.is_autocast_enabled("cpu") else 1))
        count = max(rows // self.settings.samples, 1)
        parts = [slice(first, first + count) for first in range(0, len(latents), count)]
        paths = (self._roll_out(latents[own], past[:, own], plans[:, own]) for own in parts)
        if isinstance(self.cost, EndCost):
            return torch.cat([*map(self.cost.of, (path[-1] for path in paths), parts)])
        return self.cost(torch.cat([*map(torch.stack, paths)], 1), plans)

    def _one_hot(self, plans: Tensor) -> Tensor:
        steps = plans.unflatten(-1, (-1, self.action_size))
        valid = steps.clamp(-self.settings.limit, self.settings.limit)
        for part in self.discrete:
            valid[..., part].zero_().scatter_(-1, steps[..., part].argmax(-1, keepdim=True), 1)
        return valid.flatten(-2)

    def _roll_out(self, latents: Tensor, past: Tensor, plans: Tensor) -> list[Tensor]:
        blocks, path = [*past, *plans], []
        for t, block in enumerate(plans):
            actions = torch.cat(blocks[t : t + len(past) + 1], -1) if len(past) else block
            latents = self.model.predict(latents, actions)
            path.append(latents)
        return path

    def _noise(self, horizon: int) -> Tensor:
        """(horizon, 1, samples, block × m), of variance 1, in pairs of opposite sign."""
        settings = self.settings
        shape = (horizon, 1, math.ceil(settings.samples / 2))
        shared, own = (
            torch.randn(*shape, steps, self.action_size, generator=self.generator)
            for steps in (1, settings.block)
        )
        noise = settings.shared_noise**0.5 * shared + (1 - settings.shared_noise) ** 0.5 * own
        return torch.cat([noise, -noise], dim=2)[:, :, : settings.samples].flatten(-2)
