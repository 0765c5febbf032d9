"""The world model of Dreamer (Hafner et al., 2020), simplified."""

from torch import Tensor

from wm_agents.batch import Batch
from wm_agents.objectives.base import Objective, mean_square


class Dreamer(Objective):
    """‖D z − x‖² / 2σ² + (β/2) ‖ẑ − z′‖²

    A mode scores p/σ² − β (1 − a): its size, less a charge for its surprise.
    """

    def loss(self, batch: Batch) -> dict[str, Tensor]:
        latents, predicted, following = self.transitions(batch)
        return {
            "reconstruction": self.decoding_error(latents, batch.observations[:-1]),
            "consistency": self.settings.beta / 2 * mean_square(predicted - following),
        }
