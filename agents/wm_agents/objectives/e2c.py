"""Embed to Control (Watter et al., 2015), simplified."""

from torch import Tensor

from wm_agents.batch import Batch
from wm_agents.objectives.base import Objective, mean_square


class E2C(Objective):
    """‖D z − x‖² / 2σ² + (β/2) ‖z‖² + ‖D ẑ − x′‖² / 2σ² + (λ/2) ‖ẑ − z′‖²

    A mode scores p (1 + a)/σ² − β − λ (1 − a).
    """

    def loss(self, batch: Batch) -> dict[str, Tensor]:
        latents, predicted, following = self.transitions(batch)
        return {
            "reconstruction": self.decoding_error(latents, batch.observations[:-1]),
            "prior": self.settings.beta / 2 * mean_square(latents),
            "prediction": self.decoding_error(predicted, batch.observations[1:]),
            "consistency": self.settings.lam / 2 * mean_square(predicted - following),
        }
