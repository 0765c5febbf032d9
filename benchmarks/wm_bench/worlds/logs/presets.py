"""The recipes for a log's frames and for its vectors, and how they fit its episodes."""

from dataclasses import replace

import numpy as np

from wm_agents.networks.pixels import PixelSettings
from wm_agents.objectives.base import ObjectiveSettings
from wm_agents.planner import PlannerSettings
from wm_agents.trainer import TrainSettings
from wm_bench.pixels import presets
from wm_bench.pixels.data import DataSettings
from wm_bench.pixels.settings import Setup, Tuning

WIDEST_LATENT = 32
PLANNER = PlannerSettings(5, 128, 5, 12, 0.7, block=5, shrink=True, shared_noise=0.9)


def of_frames(full: bool) -> dict[str, Setup]:
    """Stock networks. A frame shows no velocity, so the predictor also gets the block before."""
    laptop = presets.stock(replace(PLANNER, memory=1))
    laptop = replace(laptop, data=replace(laptop.data, window=4, batch=32, memory=1))
    if full:
        tunings = laptop.tunings | presets.decoder_tunings(presets.STOCK_CNN, full=True)
        laptop = replace(laptop, tunings=tunings, full=True)
    return presets.around(laptop, laptop.changed({"training": {"steps": 1_500}}, "jepa"))


def of_vectors(full: bool, columns: int) -> dict[str, Setup]:
    """The latent has room for each column that varies. σ² is for standardised columns."""
    networks = PixelSettings(min(columns, WIDEST_LATENT), predictor=(128, 128), action_scale=1.0)
    decoding = Tuning(networks, ObjectiveSettings(sigma2=0.1, beta=1, lam=1))
    tunings = dict.fromkeys(("vae", "obs", "e2c", "dreamer"), decoding)
    if full:
        sharp = replace(decoding, losses=replace(decoding.losses, sigma2=0.005))
        tunings = dict.fromkeys(tunings, sharp) | {"obs": replace(decoding, window=6)}
    tunings["jepa"] = Tuning(networks, ObjectiveSettings(sigreg=0.01))
    laptop = Setup(
        DataSettings(episodes=50_000, batch=128, memory=0),
        tunings,
        TrainSettings(3_000, 3e-3, 50, weight_decay=0.01, clip=1.0),
        PLANNER,
        refit_steps=1_500,
        full=full,
    )
    laptop = presets.completed(laptop)
    demo = replace(laptop, training=replace(laptop.training, steps=1_000), refit_steps=500)
    large = replace(
        laptop,
        data=replace(laptop.data, episodes=500_000, batch=512),
        training=replace(laptop.training, steps=20_000),
        refit_steps=5_000,
    )
    return presets.around(laptop, demo) | {"gpu": large, "paper": large}


def fitted(setup: Setup, lengths: np.ndarray) -> Setup:
    """With blocks, windows and plans no longer than the episodes that hold half of the steps."""
    ordered = np.sort(lengths)
    usual = int(ordered[np.searchsorted(ordered.cumsum(), ordered.sum() / 2, side="right")])
    data, planner = setup.data, setup.planner
    block = min(max(usual // (data.window - 1), 1), data.block)
    blocks = usual // block
    tunings = {
        name: replace(own, window=own.window and min(own.window, blocks + 1))
        for name, own in setup.tunings.items()
    }
    horizon = min(planner.horizon, blocks)
    return replace(
        setup,
        data=replace(data, block=block, window=min(data.window, blocks + 1)),
        tunings=tunings,
        planner=replace(
            planner, block=block, horizon=horizon, execute=min(planner.execute, horizon)
        ),
    )
