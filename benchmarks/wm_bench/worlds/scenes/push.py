"""Push-T. Its models use the moments encoder, which was built for this scene."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from wm_agents.networks.pixels import PixelSettings
from wm_agents.objectives import OBJECTIVES
from wm_agents.objectives.base import ObjectiveSettings
from wm_agents.planner import PlannerSettings
from wm_agents.trainer import TrainSettings
from wm_bench.pixels.data import DataSettings
from wm_bench.pixels.drawn import DrawnWorld
from wm_bench.pixels.presets import STOCK_CNN, around, decoder_tunings
from wm_bench.pixels.settings import Setup, Tuning
from wm_bench.pixels.tasks import GoalTasks, Policy
from wm_bench.pixels.world import Purpose
from wm_envs.patch_look import Look
from wm_envs.push import SCENE, physics
from wm_envs.push.body import ANGLE, PUSHER_X, PUSHER_Y, X, Y
from wm_envs.push.geometry import CENTRE
from wm_envs.push.tasks import ANGLE_TOLERANCE, POSITION_TOLERANCE
from wm_envs.push.torch_render import TorchRenderer

WALKING_PACE = 0.3

# In a latent of 8 a decoder spends every dimension on the block, and may never find the pusher.
_LARGE, _SMALL = PixelSettings(latent=16), PixelSettings(latent=16, predictor=(128, 128, 128))
SIMPLIFIED = Setup(
    DataSettings(),
    decoder_tunings(_LARGE) | {"jepa": Tuning(PixelSettings(), ObjectiveSettings(sigreg=0.02))},
    TrainSettings(12_000, 3e-3, warmup=50, weight_decay=0.01, clip=1.0, bf16=True),
    PlannerSettings(5, 64, 8, 8, 0.2, limit=0.6, block=5, shrink=True, shared_noise=0.8, memory=1),
)
FULL = replace(
    SIMPLIFIED,
    tunings=decoder_tunings(_LARGE, full=True)
    | {"jepa": Tuning(PixelSettings(latent=12), ObjectiveSettings(sigreg=0.02))},
    training=replace(SIMPLIFIED.training, steps=18_000),
    planner=replace(SIMPLIFIED.planner, samples=192, iterations=10, elites=20),
    distance_floor=0.002,
    full=True,
)
NUISANCE = Setup(
    DataSettings(),
    {name: replace(own, pace=0.6) for name, own in decoder_tunings(_SMALL).items()}
    | {"jepa": Tuning(replace(_SMALL, latent=32), ObjectiveSettings(sigreg=0.09))},
    replace(SIMPLIFIED.training, steps=4_500, bf16=False, fused=True, soap=True),
    replace(SIMPLIFIED.planner, samples=160, iterations=10, elites=16, deviation=0.1),
    refit_steps=1_500,
    distance_floor=0.002,
)
_CNN = {name: getattr(STOCK_CNN, name) for name in ("encoder_kind", "channels", "encoder")}
# This encoder can read a large nuisance, colour and all, and can ignore it.
_ROOMY = replace(_SMALL, pixel_share=0.1, tint=True, gate_gain=120)


def _traps(pace: float) -> Setup:
    """In fewer steps, or at E2C's own σ², even a small patch can cost a decoder the pusher."""
    decoding = Tuning(_ROOMY, ObjectiveSettings(sigma2=10), pace)
    jepa = Tuning(replace(_ROOMY, latent=8), ObjectiveSettings(sigreg=0.008))
    tunings = dict.fromkeys(NUISANCE.tunings, decoding) | {"jepa": jepa}
    return replace(NUISANCE, tunings=tunings, training=replace(NUISANCE.training, bf16=True))


def _gauntlet() -> Setup:
    """Of the newer objectives, only inverse dynamics and TD-MPC were tried here."""
    usual, roomy = _traps(1.0), replace(_ROOMY, latent=24)
    newer = Tuning(
        roomy, usual.tunings["jepa"].losses, 2 / 3, window=2, learning_rate=6e-3, batch=96
    )
    tunings = dict.fromkeys(OBJECTIVES, newer) | usual.tunings
    return replace(usual, tunings=tunings, probe_scenes=6_000)


class Push(DrawnWorld):
    name, title, env, scene = "push", "Push-T", "NuisancePushGoal-v0", SCENE
    rule = (
        "A task is solved by LeWorldModel's rule: within 50 steps, pusher and block come within "
        "20 px of the goal, in one norm, and the block's angle within 20°. Walk heads straight for "
        "the pusher's goal, so a model at its level has lost all control of the block."
    )
    parts = {"pusher": (0, 1), "block": (2, 3, 4)}
    setup, gauntlet = NUISANCE, _gauntlet()
    variants = {"cnn": {"tuning": {"networks": _CNN, "window": 2}, "training": {"bf16": True}}}
    floors = ("random", "walk")
    subsets = {"turned": "the block must turn by over 20°"}
    published = {  # huguesva/jepa-stable-token-failure
        "grey": (85, 88, 87, 83, 69, 57, 87, 86, 75, 73),
        "stable": (1, 0, 0, 3, 1, 3, 1, 1, 1, 0),
        "unpredictable": (63, 77, 74, 64, 69, 69, 63, 51, 74, 73),
    }
    simulated = "body"

    def presets(self, purpose: Purpose) -> dict[str, Setup]:
        if purpose in ("nuisance", "gauntlet"):
            return super().presets(purpose)
        if purpose == "traps":
            return around(_traps(1.5), _traps(0.6))
        laptop = FULL if purpose == "full" else SIMPLIFIED
        brief = replace(laptop.training, steps=8_000)
        demo = replace(laptop, training=brief, refit_steps=4_000, planner=SIMPLIFIED.planner)
        return around(laptop, demo)

    def values(self, states: np.ndarray) -> dict[str, np.ndarray]:
        names, angle = ("pusher_x", "pusher_y", "block_x", "block_y"), states[..., 4]
        positions = {name: states[..., i : i + 1] for i, name in enumerate(names)}
        return positions | {"block_angle": np.stack([np.cos(angle), np.sin(angle)], -1)}

    def belonging(self, starts: np.ndarray, goals: np.ndarray) -> dict[str, np.ndarray]:
        return {"turned": np.cos(goals[:, 4] - starts[:, 4]) < np.cos(ANGLE_TOLERANCE)}

    def device_renderer(self, size: int, look: Look) -> nn.Module:
        return TorchRenderer(size, look)

    def policy(self, name: str, tasks: GoalTasks, planner: PlannerSettings, seed: int) -> Policy:
        return _walk(tasks) if name == "walk" else super().policy(name, tasks, planner, seed)

    def simulate(self, states: np.ndarray, actions: np.ndarray) -> None:
        physics.step(np.ones(len(states), bool), states, actions, True, True)

    def miss(self, states: Tensor, goals: Tensor) -> Tensor:
        angle = states[..., ANGLE]
        block = [states[..., X] + CENTRE * angle.sin(), states[..., Y] - CENTRE * angle.cos()]
        poses = torch.stack([states[..., PUSHER_X], states[..., PUSHER_Y], *block, angle], dim=-1)
        return (_landmarks(poses) - _landmarks(goals)).square().sum(-1)


def _walk(tasks: GoalTasks) -> Policy:
    """Heads straight for the pusher's place in the goal, whatever the block does.

    It knows the true state. Its pace is the data policy's, at which the goal was made.
    """

    def act(observations: dict[str, np.ndarray]) -> np.ndarray:
        state = tasks.env.get_state()
        way = (state["goal"][:, :2] - state["pose"][:, :2]) / physics.RELATIVE_REACH
        length = np.linalg.norm(way, axis=1, keepdims=True)
        return (way * WALKING_PACE / np.maximum(length, WALKING_PACE))[None]

    return act


def _landmarks(poses: Tensor) -> Tensor:
    """The positions, and the angle as a point on a circle on which 20° is 20 px."""
    radius, angle = POSITION_TOLERANCE / ANGLE_TOLERANCE, poses[..., 4:]
    return torch.cat([poses[..., :4], radius * angle.cos(), radius * angle.sin()], -1)


WORLD = Push()
