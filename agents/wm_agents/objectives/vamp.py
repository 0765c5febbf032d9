"""The slowest functions of the observations (Wu and Noé, 2020; Mardt et al., 2018)."""

from typing import Any

import torch
from torch import Tensor

from wm_agents.batch import Batch
from wm_agents.device import full_precision, precise
from wm_agents.objectives.base import Listing, Objective

RIDGE = 1e-4


class VAMP(Objective):
    """1 − the mean square of the canonical correlations of z and z′, which is the VAMP-2 score/k.

    It never sees an action, so a mode scores ρ². The latent is whitened.
    """

    decodes = False

    def build(self, networks: Any) -> None:
        self.encoder = networks.encoder(whitened=True)
        self.predictor = networks.predictor()

    def loss(self, batch: Batch) -> dict[str, Tensor]:
        latents = self.embed(batch.observations)
        with full_precision(latents.device):
            rows = self.as_rows(latents)
            pairs = torch.stack([rows[:-1], rows[1:]]).flatten(1, 2)
            pairs = pairs - pairs.mean(1, keepdim=True)
            own, lagged = (
                precise(sums / pairs.shape[1]) for sums in (pairs.mT @ pairs, pairs[0].T @ pairs[1])
            )
            own = own + RIDGE * torch.eye(len(lagged), device=own.device)
            onwards, back = torch.linalg.solve_ex(own, torch.stack([lagged, lagged.T])).result
            score = (onwards * back.T).sum().float().to(latents.device)
        return {"vamp": 1 - score / len(lagged)} | self.following(latents, batch.actions)


OBJECTIVE = Listing("VAMP", VAMP)
