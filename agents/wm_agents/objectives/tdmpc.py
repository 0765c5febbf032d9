"""The world model of TD-MPC2 (Hansen et al., 2024), without its value function and its policy."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from wm_agents.batch import Batch
from wm_agents.networks.interface import FullNetworks
from wm_agents.networks.mlp import mlp
from wm_agents.objectives.base import Listing, Objective
from wm_agents.settings import at_least_one, check_weights


class TDMPC(Objective):
    """The mean over h of w ‖ẑ_h − z_h‖²/k + (R(ẑ_h−1, u) − r_h)², with ẑ rolled out from z_0.

    The target z_h passes no gradient, and rewards are standardised. Only they keep the latent from
    collapse, so it keeps what they depend on.
    """

    decodes = False
    settings: Any

    @dataclass
    class Settings:
        consistency: float = 20.0
        """w, the weight of the latent's prediction."""
        group: int = 4
        """How many of the latent's numbers share a softmax."""

        def __post_init__(self) -> None:
            at_least_one(self, "group")
            check_weights(consistency=self.consistency)

    def build(self, networks: FullNetworks) -> None:
        sizes = networks.sizes
        self.encoder = nn.Sequential(networks.encoder(whitened=False), SimNorm(self.settings.group))
        self.predictor = networks.predictor()
        self.reward_head = mlp(sizes.latent + sizes.action_size, *sizes.hidden, 1)
        self.reward_scale = nn.BatchNorm1d(1, affine=False)
        self.action_scale = sizes.action_scale

    def loss(self, batch: Batch) -> dict[str, Tensor]:
        if batch.rewards is None:
            raise ValueError("tdmpc learns from rewards, and these data have none")
        latents = self.embed(batch.observations)
        predicted = self.expect(self.roll_out(self.start(latents[0]), batch.actions))
        before = torch.cat([latents[:1], predicted[:-1]])
        guesses = self.reward_head(torch.cat([before, self.action_scale * batch.actions], -1))
        rewards = self.reward_scale(batch.rewards.reshape(-1, 1)).view_as(guesses)
        error = (predicted - latents[1:].detach()).square().mean()
        return {
            "consistency": self.settings.consistency * error,
            "reward": self.settings.reward * (guesses.float() - rewards).square().mean(),
        }


class SimNorm(nn.Module):
    """A softmax within each group of numbers.

    Each group has one more logit, fixed at 0 and not shown, so that a group of one can vary too.
    """

    def __init__(self, group: int) -> None:
        super().__init__()
        self.group = group

    def forward(self, logits: Tensor) -> Tensor:
        groups = (nn.functional.pad(own, (0, 1)) for own in logits.split(self.group, -1))
        return torch.cat([own.softmax(-1)[..., :-1] for own in groups], -1)


OBJECTIVE = Listing("TD-MPC", TDMPC, lacks="no value, no policy, and no SimNorm in the predictor")
