"""Inverse dynamics (Agrawal et al., 2016; Pathak et al., 2017), the term that PLDM adds to JEPA."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from wm_agents.batch import Batch
from wm_agents.networks.interface import FullNetworks
from wm_agents.networks.mlp import mlp
from wm_agents.objectives.base import Listing, Objective


class Inverse(Objective):
    """The mean square error of the action, as it is told from z and z′.

    A mode scores c/(1 − ρ²): the action's part in what is new about its next value. The latent is
    whitened.
    """

    decodes = False
    settings: Any

    @dataclass
    class Settings:
        difference: bool = False
        """Whether the action is told from z′ − z alone. A mode then scores c/2(1 − ρ)."""

    def build(self, networks: FullNetworks) -> None:
        self.encoder = networks.encoder(whitened=True)
        self.predictor = networks.predictor()
        sizes = networks.sizes
        inputs = sizes.latent * (1 if self.settings.difference else 2)
        self.head = mlp(inputs, *sizes.hidden, sizes.action_size)
        self.action_scale = sizes.action_scale

    def loss(self, batch: Batch) -> dict[str, Tensor]:
        latents = self.embed(batch.observations)
        seen = latents.diff(dim=0)
        if not self.settings.difference:
            seen = torch.cat([latents[:-1], seen], -1)
        errors = self.head(seen).float() - self.action_scale * batch.actions
        return {"inverse": errors.square().mean()} | self.following(latents, batch.actions)


OBJECTIVE = Listing("Inverse dynamics", Inverse)
