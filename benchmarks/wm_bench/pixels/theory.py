"""The theory's view of a world of frames, from its data alone.

A neural encoder can hold an object in as many numbers as the object has degrees of freedom. So
each of those counts as one mode, with an equal part of the pixel variance that the object causes.
"""

import numpy as np
import torch

from wm_agents import probes, theory
from wm_agents.networks.foreground import GAIN
from wm_bench.pixels.data import DataSettings
from wm_bench.pixels.drawn import DrawnWorld
from wm_envs.nuisance import Patch
from wm_envs.renderer import SceneRenderer

EPISODES, SCENES = 4000, 500


def predict(
    objective: str,
    weights: theory.LossWeights,
    world: DrawnWorld,
    patch: Patch,
    data: DataSettings,
    seed: int,
) -> dict[str, float]:
    """Each feature's variance, predictability and score, and whether the patch is a trap.

    It is one if it is worth keeping, and outranks one of the world's parts.
    """
    states, actions = world.scene.collect(EPISODES, data.steps, seed)
    colours = patch.sample(EPISODES, data.steps, seed)
    # One transition of each episode, late enough to have all the actions that a model gets.
    earliest = min(data.memory * data.block, data.steps - data.block)
    now = np.random.default_rng(seed).integers(earliest, data.steps - data.block + 1, size=EPISODES)
    each, steps = np.arange(EPISODES), np.stack([now, now + data.block])
    moves = actions[each[:, None], data.action_steps(steps)[0].clip(min=0)].reshape(EPISODES, -1)
    states, colours = states[each, steps], colours[each, steps]

    renderer = world.scene.renderer(data.size, patch.look)
    variance = _variances(world, states[0, :SCENES], colours[0, :SCENES], renderer)
    predictability = _predictabilities(world, states, colours, moves)
    scores = theory.scores(objective, variance, predictability, weights)
    quantities = {"variance": variance, "predictability": predictability, "score": scores}
    return {"predicted_trap": float(scores[-1] > max(scores[:-1].min(), 0))} | {
        f"{quantity}_{feature}": float(value)
        for quantity, values in quantities.items()
        for feature, value in zip([*world.parts, "patch"], values, strict=True)
    }


def _variances(
    world: DrawnWorld, states: np.ndarray, colours: np.ndarray, renderer: SceneRenderer
) -> np.ndarray:
    """In a decoder's units: half the square distance between frames that differ in one feature."""
    frames, others = renderer(states, colours), np.roll(states, 1, 0)
    columns = np.arange(states.shape[1])
    swaps = [
        (np.where(np.isin(columns, own), others, states), colours) for own in world.parts.values()
    ]
    swaps.append((states, np.roll(colours, 1, 0)))
    squares = [np.square(renderer(*swap) - frames.astype(np.int32)).sum() for swap in swaps]
    freedoms = [*map(len, world.parts.values()), colours.shape[1]]
    return GAIN**2 * np.array(squares) / (2 * len(states)) / freedoms


def _predictabilities(
    world: DrawnWorld, states: np.ndarray, colours: np.ndarray, moves: np.ndarray
) -> np.ndarray:
    """The mean R² of each feature's next values, on all the present ones and the actions."""
    values = world.values(states)
    features = [
        np.dstack([own for name, own in values.items() if name.startswith(part)])
        for part in world.parts
    ] + [colours]
    before, after = torch.from_numpy(np.dstack(features))
    inputs = torch.cat([before, torch.from_numpy(moves)], -1).float()
    explained = probes.r_squared(probes.fit_affine(inputs, after)(inputs), after)
    explained[after.var(0) == 0] = 0
    return np.array([part.mean() for part in explained.split([own.shape[-1] for own in features])])
