"""The theory's view of the pushing scene, from its data alone.

A neural encoder can hold an object in as many numbers as the object has degrees of freedom. So
each of those counts as one mode, with an equal part of the pixel variance that the object causes.
"""

import numpy as np
import torch

from wm_agents import probes, theory
from wm_agents.networks.foreground import GAIN
from wm_bench.studies.push_data import DataSettings
from wm_envs.nuisance import Patch
from wm_envs.push import Renderer, collect

EPISODES, SCENES = 4000, 500
FREEDOMS = {"pusher": 2, "block": 3, "patch": 3}


def predict(
    objective: str, weights: theory.LossWeights, patch: Patch, data: DataSettings, seed: int
) -> dict[str, float]:
    """Each feature's variance, predictability and score, and whether the patch is a trap.

    It is one if it is worth keeping, and outranks the pusher or the block.
    """
    states, actions = collect(EPISODES, data.steps, seed)
    colours = patch.sample(EPISODES, data.steps, seed)
    # One transition of each episode, late enough to have all the actions that a model gets.
    earliest = min(data.memory * data.block, data.steps - data.block)
    now = np.random.default_rng(seed).integers(earliest, data.steps - data.block + 1, size=EPISODES)
    each, steps = np.arange(EPISODES), np.stack([now, now + data.block])
    moves = actions[each[:, None], data.action_steps(steps)[0].clip(min=0)].reshape(EPISODES, -1)
    poses, colours = states[each, steps, :5], colours[each, steps]

    variance = _variances(poses[0, :SCENES], colours[0, :SCENES], Renderer(data.size, patch.look))
    predictability = _predictabilities(poses, colours, moves)
    scores = theory.scores(objective, variance, predictability, weights)
    quantities = {"variance": variance, "predictability": predictability, "score": scores}
    return {"predicted_trap": float(scores[-1] > max(scores[:-1].min(), 0))} | {
        f"{quantity}_{feature}": float(value)
        for quantity, values in quantities.items()
        for feature, value in zip(FREEDOMS, values, strict=True)
    }


def _variances(poses: np.ndarray, colours: np.ndarray, renderer: Renderer) -> np.ndarray:
    """In a decoder's units: half the square distance between frames that differ in one feature."""
    frames, others = renderer(poses, colours), np.roll(poses, 1, 0)
    swaps = [
        (np.hstack([others[:, :2], poses[:, 2:]]), colours),
        (np.hstack([poses[:, :2], others[:, 2:]]), colours),
        (poses, np.roll(colours, 1, 0)),
    ]
    squares = [np.square(renderer(*swap) - frames.astype(np.int32)).sum() for swap in swaps]
    return GAIN**2 * np.array(squares) / (2 * len(poses)) / [*FREEDOMS.values()]


def _predictabilities(poses: np.ndarray, colours: np.ndarray, moves: np.ndarray) -> np.ndarray:
    """The mean R² of each feature's next values, on all the present ones and the actions."""
    angle = poses[..., 4:]
    before, after = torch.from_numpy(
        np.dstack([poses[..., :4], np.cos(angle), np.sin(angle), colours])
    )
    inputs = torch.cat([before, torch.from_numpy(moves)], -1).float()
    explained = probes.r_squared(probes.fit_affine(inputs, after)(inputs), after)
    explained[after.var(0) == 0] = 0
    return np.array([part.mean() for part in explained.split([2, 4, 3])])
