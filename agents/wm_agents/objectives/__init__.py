"""The objectives, one file each. In their formulas z = E x, ẑ predicts z′ = E x′, and D decodes."""

from wm_agents.discovery import discover
from wm_agents.loss_weights import OBJECTIVE_NAMES
from wm_agents.objectives.base import Listing, Objective
from wm_agents.objectives.dreamer import Dreamer
from wm_agents.objectives.e2c import E2C
from wm_agents.objectives.jepa import JEPA
from wm_agents.objectives.obs import ObservationPrediction
from wm_agents.objectives.vae import VAE

LISTINGS: dict[str, Listing] = discover(__name__, "OBJECTIVE", first=OBJECTIVE_NAMES)
OBJECTIVES = {name: listing.simplified for name, listing in LISTINGS.items()}
FULL_OBJECTIVES = {name: own.full or own.simplified for name, own in LISTINGS.items()}
"""The published methods that the simplified losses stand for."""

__all__ = [
    "E2C",
    "FULL_OBJECTIVES",
    "JEPA",
    "LISTINGS",
    "OBJECTIVES",
    "VAE",
    "Dreamer",
    "Listing",
    "Objective",
    "ObservationPrediction",
]
