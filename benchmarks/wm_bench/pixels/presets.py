"""The five presets, which follow from a setup for a laptop."""

from dataclasses import replace

from wm_agents.networks.pixels import PixelSettings
from wm_agents.networks.transformer import TransformerSettings
from wm_agents.objectives import OBJECTIVES
from wm_agents.objectives.base import ObjectiveSettings
from wm_agents.planner import Search
from wm_agents.trainer import TrainSettings
from wm_bench.pixels.data import DataSettings
from wm_bench.pixels.setups import Setup, Tuning

Presets = dict[str, Setup]

FULL_WINDOWS = {"obs": 6, "e2c": 2}
"""The full forms whose method sets the frames in a window."""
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


def around(laptop: Setup, demo: Setup | None = None) -> Presets:
    laptop, demo = completed(laptop), completed(demo or laptop)
    larger = {"gpu": _gpu(laptop), "paper": _paper(laptop)}
    return {"smoke": _smoke(laptop), "demo": demo, "laptop": laptop} | larger


def completed(setup: Setup) -> Setup:
    """An objective of ours that has no tuning there takes Dreamer's if it decodes, else JEPA's."""
    own = setup.tunings
    lacking = {name: kind for name, kind in OBJECTIVES.items() if name not in own}
    lent = {name: own["dreamer" if kind.decodes else "jepa"] for name, kind in lacking.items()}
    return replace(setup, tunings=own | lent)


def paced(setup: Setup, steps: int) -> Setup:
    """JEPA takes so many steps, and the others keep their ratio to it."""
    usual = setup.tunings["jepa"].training.steps
    return setup.each(
        lambda own: own.but(training={"steps": -(-own.training.steps * steps // usual)})
    )


def _smoke(laptop: Setup) -> Setup:
    brief = paced(laptop, 10).each(
        lambda own: own.but(
            data={"episodes": 50, "batch": 16},
            training={"fused": False, "soap": False, "erase_sample": 128},
            refit_steps=5,
            error_batches=2,
        )
    )
    planner = replace(laptop.planner, samples=20, iterations=2, elites=8)
    return replace(brief, planner=planner, tasks=4, probe_scenes=200)


def _gpu(laptop: Setup) -> Setup:
    jepa = Tuning(
        replace(laptop.tunings["jepa"].data, episodes=50_000, size=72, window=4, batch=128),
        VIT_SMALL,
        ObjectiveSettings(sigreg=0.02, directions=256),
        TrainSettings(20_000, 1e-3, 200, (0.9, 0.99), 0.01, 1.0, bf16=True, compile=True),
        refit_steps=5_000,
        distance_floor=0.002,
    )
    planner = replace(laptop.planner, samples=192, iterations=10, elites=20)
    return replace(laptop, tunings=_enlarged(laptop, jepa), planner=planner)


def _paper(laptop: Setup) -> Setup:
    """JEPA has the published settings."""
    training = TrainSettings(31_000, 5e-5, 310, (0.9, 0.999), 1e-3, clip=1.0)
    jepa = Tuning(
        DataSettings(episodes=18_685, steps=125, size=252, batch=128, memory=0),
        LEWORLDMODEL,
        ObjectiveSettings(sigreg=0.09, directions=1024),
        replace(training, bf16=True, compile=True, recompute=True),
        refit_steps=5_000,
    )
    deviation = 1 / laptop.tunings["jepa"].networks.action_scale
    return Setup(_enlarged(laptop, jepa), Search(5, 300, 30, 30, deviation, execute=5), tasks=100)


def _enlarged(laptop: Setup, jepa: Tuning) -> dict[str, Tuning]:
    """Every objective trains as `jepa` does. One with a decoder keeps its predictor and loss."""
    jepa = jepa.but(networks={"action_scale": laptop.tunings["jepa"].networks.action_scale})
    tunings = {}
    for name, own in laptop.tunings.items():
        tunings[name] = large = jepa.but(full=own.full)
        if own.full and name in FULL_WINDOWS:
            large = large.but(data=large.data.in_windows_of(FULL_WINDOWS[name]))
        if OBJECTIVES[name].decodes:
            # A pixel loss, and so σ², grows with the frame's area.
            sigma2 = own.losses.sigma2 * (jepa.data.size / own.data.size) ** 2
            tunings[name] = large.but(
                networks={"predictor": own.networks.predictor, "predictor_kind": "mlp"},
                losses=replace(own.losses, sigma2=sigma2),
            )
    return tunings
