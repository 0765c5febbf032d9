"""The presets that follow from a world's setup for a laptop, and stock tunings to start from."""

from dataclasses import replace
from typing import Any

from wm_agents.networks.pixels import PixelSettings
from wm_agents.networks.transformer import TransformerSettings
from wm_agents.objectives import OBJECTIVES
from wm_agents.objectives.base import ObjectiveSettings
from wm_agents.planner import PlannerSettings
from wm_agents.trainer import TrainSettings
from wm_bench.pixels.data import DataSettings
from wm_bench.pixels.settings import Setup, Tuning

STOCK_CNN = PixelSettings(
    latent=8,
    encoder=(256, 256),
    predictor=(128, 128),
    action_scale=1.0,
    encoder_kind="pooled",
    decoder_kind="cnn",
    channels=(32, 32, 64),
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


def decoder_tunings(networks: PixelSettings, full: bool = False) -> dict[str, Tuning]:
    """For the four objectives with a decoder. The weights are for frames of 36 px.

    A full form's pace was set once, from the time of a step on one core.
    """
    if not full:
        sigma2 = {"vae": 10, "obs": 10, "e2c": 40, "dreamer": 10}
        return {name: Tuning(networks, ObjectiveSettings(sigma2[name])) for name in sigma2}
    return {
        "vae": Tuning(networks, ObjectiveSettings(sigma2=0.1, beta=1), 0.69),
        "obs": Tuning(networks, ObjectiveSettings(sigma2=10), 0.48, window=6),
        "e2c": Tuning(networks, ObjectiveSettings(sigma2=0.1, beta=1, lam=16), 0.49, window=2),
        "dreamer": Tuning(
            replace(networks, predictor=networks.predictor[:2]),
            ObjectiveSettings(sigma2=0.15, beta=1, free_nats=3),
            0.33,
        ),
    }


def stock(planner: PlannerSettings) -> Setup:
    """Stock networks, with JEPA tuned on the arm. The other objectives are untuned."""
    jepa = Tuning(STOCK_CNN, ObjectiveSettings(sigreg=0.025))
    return Setup(
        DataSettings(episodes=10_000, window=2, memory=0),
        decoder_tunings(STOCK_CNN) | {"jepa": jepa},
        TrainSettings(2_500, 2e-3, 50, weight_decay=0.01, clip=1, bf16=True, fused=True, soap=True),
        planner,
        refit_steps=1_500,
    )


def brisk(planner: PlannerSettings) -> Setup:
    """An MLP on the pixels, with every objective tuned on the arm under grey.

    Without a decoder, a batch of 64 often folds the wrist's two sides onto each other.
    """
    networks = replace(STOCK_CNN, encoder_kind="mlp", encoder=(64, 128, 128), decoder_kind="blobs")

    def decoding(**weights: Any) -> Tuning:
        return Tuning(networks, ObjectiveSettings(**weights), pace=1.25, batch=64)

    def latent(width: int, rate: float | None = None) -> Tuning:
        losses = ObjectiveSettings(sigreg=0.01)
        return Tuning(replace(networks, latent=width), losses, learning_rate=rate)

    tunings = {
        "vae": decoding(sigma2=1),
        "obs": decoding(sigma2=1),
        "e2c": decoding(sigma2=2, lam=4),
        "dreamer": decoding(sigma2=1, beta=2),
        "jepa": latent(8, 2e-3),
        "infonce": latent(8),
        "inverse": latent(8),
        "spr": latent(12, 3e-3),
        "tdmpc": latent(16),
        "vamp": latent(12, 2e-3),
    }
    usual = stock(planner)
    return replace(
        usual,
        data=replace(usual.data, batch=192),
        tunings=tunings,
        training=replace(usual.training, steps=2_000, learning_rate=5e-3),
        probe_scenes=6_000,
        distance_floor=0.002,
    )


def completed(setup: Setup) -> Setup:
    """An objective of ours that has no tuning there takes Dreamer's if it decodes, else JEPA's."""
    own = setup.tunings
    lacking = {name: kind for name, kind in OBJECTIVES.items() if name not in own}
    lent = {name: own["dreamer" if kind.decodes else "jepa"] for name, kind in lacking.items()}
    return replace(setup, tunings=own | lent)


def around(laptop: Setup, demo: Setup) -> dict[str, Setup]:
    """All five presets."""
    laptop, demo = completed(laptop), completed(demo)
    larger = {"gpu": _gpu(laptop), "paper": _paper(laptop)}
    return {"smoke": _smoke(laptop), "demo": demo, "laptop": laptop} | larger


def _smoke(laptop: Setup) -> Setup:
    return replace(
        laptop,
        data=replace(laptop.data, episodes=50, batch=16),
        tunings={name: replace(own, batch=None) for name, own in laptop.tunings.items()},
        training=replace(laptop.training, steps=10, fused=False, soap=False, erase_sample=128),
        refit_steps=5,
        planner=replace(laptop.planner, samples=20, iterations=2, elites=8),
        tasks=4,
        probe_scenes=200,
        error_batches=2,
    )


def _gpu(laptop: Setup) -> Setup:
    return replace(
        laptop,
        data=replace(laptop.data, episodes=50_000, size=72, window=4, batch=128),
        tunings=_enlarged(laptop, VIT_SMALL, 72, ObjectiveSettings(sigreg=0.02, directions=256)),
        training=TrainSettings(20_000, 1e-3, 200, (0.9, 0.99), 0.01, 1.0, bf16=True, compile=True),
        refit_steps=5_000,
        planner=replace(laptop.planner, samples=192, iterations=10, elites=20),
        distance_floor=0.002,
    )


def _paper(laptop: Setup) -> Setup:
    """JEPA has the published settings."""
    deviation = 1 / laptop.tunings["jepa"].networks.action_scale
    training = TrainSettings(31_000, 5e-5, 310, (0.9, 0.999), 1e-3, clip=1.0)
    return Setup(
        DataSettings(episodes=18_685, steps=125, size=252, batch=128, memory=0),
        _enlarged(laptop, LEWORLDMODEL, 252, ObjectiveSettings(sigreg=0.09, directions=1024)),
        replace(training, bf16=True, compile=True, recompute=True),
        PlannerSettings(5, 300, 30, 30, deviation, block=5, execute=5),
        tasks=100,
        full=laptop.full,
    )


def _enlarged(
    laptop: Setup, networks: PixelSettings, size: int, jepa: ObjectiveSettings
) -> dict[str, Tuning]:
    # A pixel loss, and so σ², grows with the frame's area.
    area = (size / laptop.data.size) ** 2
    networks = replace(networks, action_scale=laptop.tunings["jepa"].networks.action_scale)
    return {
        name: Tuning(
            replace(networks, predictor=own.networks.predictor, predictor_kind="mlp"),
            replace(own.losses, sigma2=own.losses.sigma2 * area),
            window=own.window,
        )
        if OBJECTIVES[name].decodes
        else Tuning(networks, jepa)
        for name, own in laptop.tunings.items()
    }
