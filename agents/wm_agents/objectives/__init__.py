"""The objectives, one file each. In their formulas z = E x, ẑ predicts z′ = E x′, and D decodes."""

from wm_agents.discovery import discover
from wm_agents.loss_weights import OBJECTIVE_NAMES
from wm_agents.objectives.base import Listing as Listing
from wm_agents.objectives.base import Objective as Objective
from wm_agents.objectives.dreamer import Dreamer as Dreamer
from wm_agents.objectives.e2c import E2C as E2C
from wm_agents.objectives.jepa import JEPA as JEPA
from wm_agents.objectives.obs import ObservationPrediction as ObservationPrediction
from wm_agents.objectives.vae import VAE as VAE

LISTINGS: dict[str, Listing] = discover(__name__, "OBJECTIVE", first=OBJECTIVE_NAMES)
OBJECTIVES = {name: listing.simplified for name, listing in LISTINGS.items()}
FULL_OBJECTIVES = {name: own.full or own.simplified for name, own in LISTINGS.items()}
"""The published methods that the simplified losses stand for."""
