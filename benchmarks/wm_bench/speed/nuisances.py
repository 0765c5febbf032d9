"""How fast the nuisances in a scene are drawn: in an env, and within a training step."""

import sys
import time
from collections.abc import Iterator
from dataclasses import replace
from importlib import import_module

import numpy as np

from wm_agents import device as devices
from wm_agents import trainer
from wm_agents.objectives.jepa import JEPA
from wm_bench.speed.comparisons import PUSH, Comparison, Rate, batched, compare, copies_of, steps_of
from wm_bench.speed.stepper import stepper
from wm_bench.worlds.scenes.reacher import WORLD

JOINED = "light+video"
DRAWN = (JOINED, "camera", "paint", "twin")
"""The others are quicker than these."""
WARM_UP = 5


def measure(seconds: float) -> Iterator[Comparison]:
    name, ours = f"64 envs, 252 px, {JOINED}", steps_of(PUSH, 64, nuisance=JOINED)
    yield compare(name, ours, "numpy copying the frames", copies_of(PUSH, 64), 0.1, seconds)
    try:
        peer = _peer()
    except ImportError as error:
        print(f"stable-worldmodel's Push-T is left out: {error}", file=sys.stderr)
    else:
        yield compare(name, ours, "stable-worldmodel with a video, 224 px", peer, 10, seconds)
    for nuisance in DRAWN:
        yield _within_training(nuisance, seconds)


def _peer() -> Rate:
    """Its Push-T draws a frame only when it is asked to, and its wrapper then keys out white."""
    scene = import_module("stable_worldmodel.envs.pusht.env").PushT()
    video = np.random.default_rng(0).integers(256, size=(50, 224, 224, 3), dtype=np.uint8)
    env = import_module("stable_worldmodel.wrapper").ChromaKeyWrapper(scene, [255] * 3, video)
    step = stepper(env)
    return batched(lambda: (step(), env.render()), 1)


def _within_training(name: str, seconds: float) -> Comparison:
    """Of the gauntlet's JEPA, whose step is the shortest, and includes the drawing."""
    tuning = WORLD.recipes.gauntlet["laptop"].tunings["jepa"]
    data = WORLD.data(WORLD.nuisance({"nuisance": name}), tuning.data, 0)
    model = JEPA(WORLD.networks(data, tuning.networks), tuning.losses)

    def training(seconds: float) -> float:
        rates = []

        def timed(steps: range) -> Iterator[int]:
            yield from steps[:WARM_UP]
            started = time.perf_counter()
            for done, step in enumerate(steps[WARM_UP:], 1):
                yield step
                if (elapsed := time.perf_counter() - started) > seconds:
                    rates.append(done / elapsed)
                    return

        endless = replace(tuning.training, steps=10**9)
        trainer.train(model, data.next_batch, endless, devices.CPU, timed)
        return rates[0]

    drawing = batched(data.next_batch, 1)
    return compare(f"drawing a batch, {name}", drawing, "a training step", training, 5, seconds)
