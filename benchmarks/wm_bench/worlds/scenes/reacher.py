"""The two-link arm, with stock networks."""

import numpy as np
from torch import Tensor, nn

from wm_agents.planner import PlannerSettings
from wm_bench.pixels.drawn import DrawnWorld
from wm_bench.pixels.presets import brisk, stock
from wm_envs.patch_look import Look
from wm_envs.reacher import SCENE, physics
from wm_envs.reacher.torch_render import TorchRenderer

VIT = {
    "encoder_kind": "vit",
    "patch": 9,
    "vit": {"width": 48, "depth": 2, "heads": 3, "head_width": 16, "hidden": 96},
}


class Reacher(DrawnWorld):
    name, title, env, scene = "reacher", "the arm", "NuisanceReacherGoal-v0", SCENE
    rule = (
        "A task is solved by LeWorldModel's rule: within 50 steps, both joints come within "
        "0.05 rad of the goal."
    )
    parts = {"shoulder": (0,), "wrist": (1,)}
    setup = stock(PlannerSettings(1, 64, 5, 8, 0.5, block=5, shared_noise=1.0))
    gauntlet = brisk(setup.planner)
    demo = {"training": {"steps": 1_500}}
    # On a CPU, attention this small takes twice as long in bf16.
    variants = {"vit": {"tuning": {"networks": VIT}, "training": {"bf16": False}}}

    def values(self, states: np.ndarray) -> dict[str, np.ndarray]:
        shoulder = np.stack([np.cos(states[..., 0]), np.sin(states[..., 0])], -1)
        return {"shoulder": shoulder, "wrist": states[..., 1:2]}

    def device_renderer(self, size: int, look: Look) -> nn.Module:
        return TorchRenderer(size, look)

    def simulate(self, states: np.ndarray, actions: np.ndarray) -> None:
        physics.step(np.ones(len(states), bool), actions, states)

    def miss(self, states: Tensor, goals: Tensor) -> Tensor:
        # A drawn goal's shoulder goes on from the start's, and so needs no wrapping.
        return (states[..., :2] - goals[..., :2]).square().sum(-1)


WORLD = Reacher()
