"""The presets on the pushing scene.

`PRESETS` train the simplified forms, and `FULL` the full ones. `STRESS` and `TRAPS` are quick
enough for sweeps over nuisances. `STABLE_TOKEN` is `STRESS`, trained for longer.
"""

from dataclasses import replace

from wm_agents.networks.pixels import PixelSettings
from wm_agents.networks.transformer import TransformerSettings
from wm_agents.objectives.base import ObjectiveSettings
from wm_agents.planner import PlannerSettings
from wm_agents.settings import override
from wm_agents.trainer import TrainSettings
from wm_bench.studies.push_data import DataSettings
from wm_bench.studies.push_settings import PLANNER, TRAINING, TUNINGS, WIDE, PushSettings, Tuning

FULL_TUNINGS = {
    "vae": Tuning(WIDE, ObjectiveSettings(sigma2=0.1, beta=1), 0.69),
    "obs": Tuning(WIDE, ObjectiveSettings(sigma2=10), 0.48, window=6),
    "e2c": Tuning(WIDE, ObjectiveSettings(sigma2=0.1, beta=1, lam=16), 0.49, window=2),
    "dreamer": Tuning(
        replace(WIDE, predictor=(256, 256)),
        ObjectiveSettings(sigma2=0.15, beta=1, free_nats=3),
        0.33,
    ),
    "jepa": Tuning(PixelSettings(latent=12), ObjectiveSettings(sigreg=0.02)),
}
"""Tuned on seeds from 100 up. Each pace is set once, from the time of a step on one core."""

LAPTOP = PushSettings(
    tunings=FULL_TUNINGS,
    training=replace(TRAINING, steps=18_000),
    planner=replace(PLANNER, samples=192, iterations=10, elites=20),
    distance_floor=0.002,
)

VIT_SMALL = PixelSettings(
    latent=32,
    encoder=(512,),
    encoder_kind="vit",
    patch=6,
    vit=TransformerSettings(width=128, depth=4, heads=4, head_width=32, hidden=512),
)
LEWORLDMODEL = PixelSettings(
    latent=192,
    encoder=(2048,),
    predictor=(2048,),
    encoder_kind="vit",
    decoder_kind="cnn",
    predictor_kind="transformer",
    channels=(32, 64, 128, 256, 256),
    patch=14,
    vit=TransformerSettings(width=192, depth=12, heads=3, head_width=64, hidden=768),
    transformer=TransformerSettings(192, 6, heads=16, head_width=64, hidden=2048, dropout=0.1),
    median=False,
)


SMOKE = PushSettings(
    data=DataSettings(episodes=50, batch=16),
    training=replace(TRAINING, steps=10),
    refit_steps=5,
    planner=replace(PLANNER, samples=20, iterations=2),
    tasks=4,
    probe_scenes=200,
)
DEMO = PushSettings(training=replace(TRAINING, steps=8_000), refit_steps=4_000)


def _large(tunings: dict[str, Tuning]) -> dict[str, PushSettings]:
    """The presets for a GPU. Under `paper` JEPA has the published settings."""

    def enlarged(networks: PixelSettings, size: int, jepa: ObjectiveSettings) -> dict[str, Tuning]:
        # A pixel loss, and so σ², grows with the frame's area.
        area = (size / LAPTOP.data.size) ** 2
        return {
            name: Tuning(
                replace(networks, predictor=own.networks.predictor, predictor_kind="mlp"),
                replace(own.losses, sigma2=own.losses.sigma2 * area),
                window=own.window,
            )
            for name, own in tunings.items()
        } | {"jepa": Tuning(networks, jepa)}

    gpu = replace(
        LAPTOP,
        data=DataSettings(episodes=50_000, size=72, batch=128),
        tunings=enlarged(VIT_SMALL, 72, ObjectiveSettings(sigreg=0.02, directions=256)),
        training=replace(TRAINING, steps=20_000, learning_rate=1e-3, warmup=200, compile=True),
    )
    paper = PushSettings(
        DataSettings(episodes=18_685, steps=125, size=252, batch=128, memory=0),
        enlarged(LEWORLDMODEL, 252, ObjectiveSettings(sigreg=0.09, directions=1024)),
        TrainSettings(31_000, 5e-5, 310, (0.9, 0.999), 1e-3, clip=1.0, bf16=True, compile=True),
        planner=PlannerSettings(
            horizon=5, samples=300, iterations=30, elites=30, deviation=0.2, block=5, execute=5
        ),
        tasks=100,
    )
    return {"gpu": gpu, "paper": paper}


PRESETS = {"smoke": SMOKE, "demo": DEMO, "laptop": PushSettings()} | _large(TUNINGS)
FULL = {
    "smoke": replace(SMOKE, tunings=FULL_TUNINGS, distance_floor=LAPTOP.distance_floor),
    "demo": replace(LAPTOP, training=DEMO.training, planner=DEMO.planner),
    "laptop": LAPTOP,
} | _large(FULL_TUNINGS)

_NETWORKS = PixelSettings(latent=16, predictor=(128, 128, 128))
_QUICK = PushSettings(
    tunings={
        name: Tuning(_NETWORKS, tuning.losses, pace=0.6, blind=0.0)
        for name, tuning in TUNINGS.items()
    }
    | {"jepa": Tuning(replace(_NETWORKS, latent=8), ObjectiveSettings(sigreg=0.008))},
    training=replace(TRAINING, steps=4_500, fused=True, soap=True, blind=0.4),
    refit_steps=1_500,
    planner=replace(PLANNER, samples=160, iterations=10, elites=16, deviation=0.1),
)
STRESS = PRESETS | {"demo": _QUICK, "laptop": _QUICK}
STABLE_TOKEN = STRESS | {"laptop": override(_QUICK, {"training": {"steps": 7_000, "blind": 0.33}})}

# The encoder must be able to read a large nuisance, colour and all, and to ignore it.
_ROOMY = {
    name: {"networks": {"pixel_share": 0.1, "tint": True, "gate_gain": 120}} for name in TUNINGS
}
_WEIGHTED = override(_QUICK, {"tunings": _ROOMY, "distance_floor": LAPTOP.distance_floor})
# In fewer steps, or at E2C's own σ², even a small patch can cost a decoder the pusher.
_PATIENT = {name: {"pace": 1.5, "losses": {"sigma2": 10}} for name in TUNINGS if name != "jepa"}
TRAPS = PRESETS | {"demo": _WEIGHTED, "laptop": override(_WEIGHTED, {"tunings": _PATIENT})}
