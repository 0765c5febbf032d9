"""Contrastive prediction (van den Oord et al., 2018), by distances as in Kipf et al. (2020)."""

from dataclasses import dataclass
from typing import Any, Literal

import torch
from torch import Tensor

from wm_agents.batch import Batch
from wm_agents.device import full_precision
from wm_agents.objectives.base import Listing, Objective


class InfoNCE(Objective):
    """−log of the chance of picking z′ among other latents, by a softmax of −‖ẑ − ·‖²/2.

    A mode scores −½ log(1 − a), the information that the present has of its next value.
    """

    decodes = False
    settings: Any

    @dataclass
    class Settings:
        negatives: Literal["batch", "window"] = "batch"
        """The wrong answers: the other windows' latents, or the same window's at other steps."""

    def loss(self, batch: Batch) -> dict[str, Tensor]:
        latents, predicted, following = map(self.as_rows, self.transitions(batch))
        with full_precision(following.device):
            predicted, following = predicted.float(), following.float()
            if self.settings.negatives == "window":
                # With the first latent last, each step's answer is on the diagonal here too.
                following = torch.cat([following, latents[:1].float()]).transpose(0, 1)
                predicted = predicted.transpose(0, 1)
            # A softmax takes no notice of ‖ẑ‖².
            logits = predicted @ following.mT - following.square().sum(-1).unsqueeze(-2) / 2
            return {"contrast": -logits.log_softmax(-1).diagonal(dim1=-2, dim2=-1).mean()}


OBJECTIVE = Listing("InfoNCE", InfoNCE)
