"""What decides how a model is trained and judged on the pushing scene."""

import math
from dataclasses import dataclass, field, replace

from wm_agents.networks.pixels import PixelSettings
from wm_agents.objectives.base import ObjectiveSettings
from wm_agents.planner import PlannerSettings
from wm_agents.trainer import TrainSettings
from wm_bench.studies.push_data import DataSettings

TRAINING = TrainSettings(
    steps=12_000, learning_rate=3e-3, warmup=50, weight_decay=0.01, clip=1.0, bf16=True
)
PLANNER = PlannerSettings(
    horizon=5,
    samples=64,
    iterations=8,
    elites=8,
    deviation=0.2,
    limit=0.6,
    block=5,
    shrink=True,
    shared_noise=0.8,
    memory=1,
)


@dataclass(frozen=True)
class Tuning:
    """What is tuned for each objective apart, on seeds from 100 up."""

    networks: PixelSettings
    losses: ObjectiveSettings
    pace: float = 1.0
    """Its steps, as a share of the training's. This is what gives objectives an equal time."""
    window: int | None = None
    """Frames in a window, in place of the data's. A batch still holds as many frames."""
    blind: float | None = None
    """The share of the steps without actions, in place of the training's."""

    def __post_init__(self) -> None:
        if self.pace <= 0:
            raise ValueError(f"pace must be above 0, got {self.pace}")


# In the narrow latent a decoder spends every dimension on the block, and may never find the pusher.
NARROW, WIDE = PixelSettings(latent=8), PixelSettings(latent=16)
TUNINGS = {
    "vae": Tuning(WIDE, ObjectiveSettings(sigma2=10)),
    "obs": Tuning(WIDE, ObjectiveSettings(sigma2=10)),
    "e2c": Tuning(WIDE, ObjectiveSettings(sigma2=40)),
    "dreamer": Tuning(WIDE, ObjectiveSettings(sigma2=10)),
    "jepa": Tuning(NARROW, ObjectiveSettings(sigreg=0.02)),
}
"""Of the simplified forms, and of JEPA with SIGReg."""


@dataclass(frozen=True)
class PushSettings:
    data: DataSettings = field(default_factory=DataSettings)
    tunings: dict[str, Tuning] = field(default_factory=TUNINGS.copy)
    training: TrainSettings = TRAINING
    refit_steps: int = 5_000
    """For the predictor of an objective whose own cannot be rolled out."""
    planner: PlannerSettings = PLANNER
    tasks: int = 200
    probe_scenes: int = 12_000
    distance_floor: float | None = None
    """If given, the distance to the goal is weighted by `error_weights`, with this floor."""

    def __post_init__(self) -> None:
        for objective in self.tunings:
            self.data_of(objective)  # These check the tuning.
            self.training_of(objective)

    def data_of(self, objective: str) -> DataSettings:
        data = self.data
        window = self.tunings[objective].window or data.window
        return replace(data, window=window, batch=data.batch * data.window // window)

    def training_of(self, objective: str) -> TrainSettings:
        tuning, training = self.tunings[objective], self.training
        blind = training.blind if tuning.blind is None else tuning.blind
        return replace(training, steps=math.ceil(tuning.pace * training.steps), blind=blind)
