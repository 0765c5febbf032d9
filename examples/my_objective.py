"""A contrastive objective, after CPC (van den Oord et al., 2018). What will fool it?

wm-bench run fingerprint --objectives examples/my_objective.py:Contrastive
wm-bench run stable-token --objectives examples/my_objective.py:Contrastive jepa
"""

import torch
from torch import Tensor

from wm_agents.batch import Batch
from wm_agents.objectives import Objective


class Contrastive(Objective):
    """The prediction must be nearer to its own next latent than to those of other windows."""

    decodes = False  # So it gets an encoder and a predictor, but no decoder.

    def loss(self, batch: Batch) -> dict[str, Tensor]:
        _, predicted, following = self.transitions(batch)  # Each is (T, B, k).
        nearness = -torch.cdist(predicted, following).square()
        return {"contrast": -nearness.log_softmax(-1).diagonal(dim1=-2, dim2=-1).mean()}
