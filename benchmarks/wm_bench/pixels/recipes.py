"""Every world's recipes: how each objective trains there on a laptop, and how it is judged."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from wm_agents.networks.pixels import PixelSettings
from wm_agents.objectives import OBJECTIVES
from wm_agents.objectives.base import ObjectiveSettings
from wm_agents.planner import Search
from wm_agents.trainer import TrainSettings
from wm_bench.pixels.data import DataSettings
from wm_bench.pixels.presets import FULL_WINDOWS, Presets, around, completed, paced
from wm_bench.pixels.setups import Nested, Setup, Tuning


@dataclass(frozen=True)
class Recipes:
    usual: Presets
    """Of `train` and `stable-token`. JEPA is tuned, and the others have their simplified forms."""
    gauntlet: Presets
    """All objectives share one encoder, and the same data."""
    full: Presets
    """Of `train --form full` and the experiment `push`."""
    variants: Mapping[str, Nested] = field(default_factory=dict)
    """Other networks that `stable-token` trains on request."""
    gauntlet_variants: Mapping[str, Nested] = field(default_factory=dict)
    """The same for the gauntlet."""
    harmonics: Presets | None = None
    """Of that experiment, unless it takes the gauntlet's."""

    @property
    def laptop(self) -> Setup:
        """The usual one, whose planner also serves models from elsewhere."""
        return self.usual["laptop"]


CNN = {"encoder_kind": "pooled", "channels": (32, 32, 64), "encoder": (256, 256)}
CONV = {"encoder_kind": "conv", "channels": (16, 24, 32), "encoder": (128, 128)}
PAINTER = {"decoder_kind": "mlp", "decoder": (64, 64, 64, 64, 96)}
"""It is deep and narrow, which gives the VAE a latent that is smoother to plan in."""
STOCK = Tuning(
    DataSettings(episodes=10_000, window=2, memory=0),
    PixelSettings(latent=8, predictor=(128, 128), action_scale=1.0, decoder_kind="cnn"),
    ObjectiveSettings(sigreg=0.025),
    TrainSettings(2_500, 2e-3, 50, weight_decay=0.01, clip=1, bf16=True, fused=True, soap=True),
).but(networks=CNN)
"""JEPA with the stock CNN, as tuned on the arm."""
DEMO_STEPS = 1_500
ANY_PLANNER = Search(5, 128, 5, 12, 0.7, shrink=True, shared_noise=0.9)
"""For an env or a log that we have not seen."""
WIDEST_LATENT = 32
"""Of a model of a log's vectors."""


def _simplified(base: Tuning) -> dict[str, Tuning]:
    """The four with a decoder. Their weights were tuned on Push-T, for frames of 36 px."""
    sigma2 = {"vae": 10, "obs": 10, "e2c": 40, "dreamer": 10}
    return {name: base.but(losses=ObjectiveSettings(sigma2[name])) for name in sigma2}


def _full(base: Tuning) -> dict[str, Tuning]:
    """The same for their full forms, each with the steps that take as long as `base`'s."""

    def form(name: str, share: float, **weights: Any) -> Tuning:
        return base.but(
            data=base.data.in_windows_of(FULL_WINDOWS.get(name, base.data.window)),
            losses=ObjectiveSettings(**weights),
            training={"steps": math.ceil(share * base.training.steps)},
            full=True,
        )

    dreamer = form("dreamer", 0.33, sigma2=0.15, beta=1, free_nats=3)
    return {
        "vae": form("vae", 0.69, sigma2=0.1, beta=1),
        "obs": form("obs", 0.48, sigma2=10),
        "e2c": form("e2c", 0.49, sigma2=0.1, beta=1, lam=16),
        "dreamer": dreamer.but(networks={"predictor": base.networks.predictor[:2]}),
    }


def _stock(jepa: Tuning, planner: Search, demo: Nested | None = None, **tests: Any) -> Recipes:
    """Every objective gets JEPA's networks, data and training."""
    presets = []
    for decoders in (_simplified, _full):
        laptop = Setup(decoders(jepa) | {"jepa": jepa}, planner, **tests)
        brief = paced(laptop, DEMO_STEPS).each(lambda own: own.but(**demo or {}))
        presets.append(around(laptop, brief))
    usual, full = presets
    return Recipes(usual, usual, full)


def _gauntlet(planner: Search) -> Setup:
    """Tuned on the arm, under grey alone."""
    base = STOCK.but(
        data={"batch": 128},
        networks=CONV | PAINTER | {"latent": 12},
        training={"steps": 1_800, "weight_decay": 0.0},
        refit_steps=1_000,
        distance_floor=0.002,
    )

    def decoding(rate: float, **weights: Any) -> Tuning:
        return base.but(losses=ObjectiveSettings(**weights), training={"learning_rate": rate})

    def latent(rate: float, steps: int = 3_000) -> Tuning:
        return base.but(losses={"sigreg": 0.02}, training={"steps": steps, "learning_rate": rate})

    tunings = {
        "vae": decoding(3e-2, sigma2=1),
        "obs": decoding(2e-2, sigma2=1),
        "e2c": decoding(2e-2, sigma2=2, lam=16),
        "dreamer": decoding(2e-2, sigma2=1, beta=16),
        "jepa": latent(3e-3, 1_800),
        "cf": latent(3e-3, 1_800),
        "dinowm": latent(5e-3, 4_000).but(
            data={"window": 4, "batch": 64},
            training={"weight_decay": 0.3},
        ),
        "infonce": latent(5e-3),
        "inverse": latent(1e-2),
        "motion": latent(1e-2),
        "spr": latent(3e-3),
        "tdmpc": latent(5e-3),
        "vamp": latent(3e-3),
    }
    return Setup(tunings, planner, probe_scenes=6_000)


def _on_pixels(planner: Search) -> Setup:
    """An MLP straight from the pixels, which finds a patch's colours as readily as the task."""
    base = STOCK.but(
        networks={"encoder_kind": "mlp", "encoder": (64, 128, 128), "decoder_kind": "blobs"},
        distance_floor=0.002,
    )
    jepa = base.but(data={"batch": 192}, losses={"sigreg": 0.01}, training={"steps": 2_000})
    dreamer = base.but(losses=ObjectiveSettings(1, beta=2), training={"learning_rate": 5e-3})
    return Setup({"dreamer": dreamer, "jepa": jepa}, planner, probe_scenes=6_000)


def arm() -> Recipes:
    planner = Search(1, 64, 5, 8, 0.5, shared_noise=1.0)
    blocks = {"width": 48, "depth": 2, "heads": 3, "head_width": 16, "hidden": 96}
    vit = {
        "networks": {"encoder_kind": "vit", "patch": 9, "vit": blocks},
        "training": {"bf16": False},  # On a CPU, attention this small takes twice as long in bf16.
    }
    gauntlet, harmonics = (
        around(own, paced(own, steps))
        for own, steps in [(_gauntlet(planner), 1_000), (_on_pixels(planner), DEMO_STEPS)]
    )
    stock = _stock(STOCK, planner)
    return replace(stock, gauntlet=gauntlet, harmonics=harmonics, variants={"vit": vit})


def rooms() -> Recipes:
    """The arm's networks. A plan is longer, to pass the door."""
    planner = Search(6, 128, 6, 12, 0.7, shrink=True, shared_noise=0.9)
    usual, full = (Setup(each(STOCK) | {"jepa": STOCK}, planner) for each in (_simplified, _full))
    harmonics = around(_on_pixels(planner))
    return Recipes(around(usual), around(_gauntlet(planner)), around(full), harmonics=harmonics)


def push() -> Recipes:
    """Its models use the moments encoder, which was built for this scene."""
    planner = Search(5, 160, 10, 16, 0.1, 0.6, shrink=True, shared_noise=0.8)
    # In a latent of 8 a decoder spends every dimension on the block, and may never find the pusher.
    base = Tuning(
        DataSettings(),
        PixelSettings(latent=16, predictor=(128, 128, 128)),
        ObjectiveSettings(sigreg=0.09),
        TrainSettings(4_500, 3e-3, 50, weight_decay=0.01, clip=1.0, fused=True, soap=True),
        distance_floor=0.002,
    )
    jepa = base.but(networks={"latent": 32})
    usual = Setup(_simplified(base.but(training={"steps": 2_700})) | {"jepa": jepa}, planner)

    # This encoder can read a large nuisance, colour and all, and can ignore it.
    roomy = base.but(
        data={"window": 2, "batch": 128},
        networks={"pixel_share": 0.1, "tint": True, "gate_gain": 120},
        losses={"sigreg": 0.02},
        training={"learning_rate": 5e-3, "bf16": True},
    ).but(networks={"decoder_kind": "mlp", "decoder": (128, 128, 128)})
    # Only JEPA, Dreamer and observation prediction were tuned here.
    decoding = roomy.but(training={"steps": 3_000, "learning_rate": 1e-2})
    tunings = {
        name: decoding.but(losses=own.losses) if OBJECTIVES[name].decodes else roomy
        for name, own in _gauntlet(planner).tunings.items()
    }
    tunings["obs"] = tunings["obs"].but(
        training={"steps": 4_500, "learning_rate": 4e-3}, refit_steps=3_000
    )
    gauntlet = Setup(tunings, planner, probe_scenes=6_000)

    long = base.but(
        networks=PixelSettings(latent=16),
        losses={"sigreg": 0.02},
        training={"steps": 18_000, "bf16": True, "fused": False, "soap": False},
        refit_steps=5_000,
    )
    wide = replace(planner, samples=192, elites=20, deviation=0.2)
    full = Setup(_full(long) | {"jepa": long.but(networks={"latent": 12})}, wide)
    demo = paced(full, 8_000).each(lambda own: own.but(refit_steps=4_000))
    demo = replace(demo, planner=replace(wide, samples=64, iterations=8, elites=8))

    cnn = {"networks": CNN, "data": {"window": 2, "batch": 128}, "training": {"bf16": True}}
    presets = around(usual), around(gauntlet), around(full, demo)
    return Recipes(*presets, {"cnn": cnn}, {"stock": {"networks": CONV}})


def any_env(goal_steps: int) -> Recipes:
    """For an env that we have not seen. A plan is as long as the way by which its goal was made."""
    block = min(5, goal_steps)
    jepa = STOCK.but(
        data=DataSettings(1_000, max(60, 2 * goal_steps), block=block, batch=32, memory=0),
        # Most envs have momentum, which shows only from one frame to the next.
        networks={"predictor_kind": "motion"},
    )
    planner = replace(ANY_PLANNER, horizon=math.ceil(goal_steps / block))
    return _stock(jepa, planner, {"data": {"episodes": 500}}, tasks=100, probe_scenes=2_000)


def logged_frames() -> Recipes:
    """A frame shows no velocity, so the predictor also gets the block before."""
    return _stock(STOCK.but(data={"window": 4, "batch": 32, "memory": 1}), ANY_PLANNER)


def logged_vectors(columns: int) -> Recipes:
    """The latent has room for each column that varies. σ² is for standardised columns."""
    jepa = Tuning(
        DataSettings(episodes=50_000, batch=128, memory=0),
        PixelSettings(min(columns, WIDEST_LATENT), predictor=(128, 128), action_scale=1.0),
        ObjectiveSettings(sigreg=0.01),
        TrainSettings(3_000, 3e-3, 50, weight_decay=0.01, clip=1.0),
    )
    decoding = jepa.but(losses=ObjectiveSettings(sigma2=0.1, beta=1, lam=1))
    simplified = dict.fromkeys(_simplified(jepa), decoding)
    full = dict.fromkeys(simplified, decoding.but(losses={"sigma2": 0.005}, full=True))
    full["obs"] = decoding.but(data=jepa.data.in_windows_of(FULL_WINDOWS["obs"]), full=True)

    def enlarged(own: Tuning) -> Tuning:
        data = {"episodes": 500_000, "batch": 4 * own.data.batch}
        return own.but(data=data, training={"steps": 20_000}, refit_steps=5_000)

    def presets(decoders: dict[str, Tuning]) -> Presets:
        laptop = completed(Setup(decoders | {"jepa": jepa}, ANY_PLANNER))
        demo = paced(laptop, 1_000).each(lambda own: own.but(refit_steps=500))
        return around(laptop, demo) | dict.fromkeys(("gpu", "paper"), laptop.each(enlarged))

    return Recipes(usual := presets(simplified), usual, presets(full))
