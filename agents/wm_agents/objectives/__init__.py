"""The five objectives. In their formulas z = E x, ẑ predicts z′ = E x′, and D decodes."""

from wm_agents.objectives.base import Networks, Objective
from wm_agents.objectives.dreamer import Dreamer
from wm_agents.objectives.e2c import E2C
from wm_agents.objectives.jepa import JEPA
from wm_agents.objectives.obs import ObservationPrediction
from wm_agents.objectives.vae import VAE

OBJECTIVES: dict[str, type[Objective]] = {
    "vae": VAE,
    "obs": ObservationPrediction,
    "e2c": E2C,
    "dreamer": Dreamer,
    "jepa": JEPA,
}

__all__ = ["OBJECTIVES", "Networks", "Objective"]
