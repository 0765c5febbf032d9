"""A whole training step of the headline's JEPA, beside its networks' bare passes."""

import time
from collections.abc import Iterator
from dataclasses import replace
from itertools import count

import torch

from wm_agents import device as devices
from wm_agents import trainer
from wm_agents.networks.images import ImageEncoder
from wm_agents.objectives.jepa import JEPA
from wm_agents.soap import TURN_EVERY
from wm_bench.speed.comparisons import Comparison, compare
from wm_bench.worlds.scenes.reacher import WORLD
from wm_envs.nuisance import Patch

TARGET = 0.8
TURN = 4
"""Steps that each side takes in its turn. In longer turns, a machine's changing load is larger than
the difference."""


def measure(seconds: float) -> Iterator[Comparison]:
    """Ours draws its batch, and has the loss, the clipping and the optimiser's step."""
    tuning = WORLD.recipes.laptop.tunings["jepa"]
    training, data = tuning.training, WORLD.data(Patch("stable"), tuning.data, 0)
    networks = WORLD.networks(data, tuning.networks)
    model, bare = JEPA(networks, tuning.losses), JEPA(networks, tuning.losses)
    encoder, batch = bare.encoder, data.next_batch()
    assert isinstance(encoder, ImageEncoder)
    images, actions = encoder.foreground.images(batch.observations), batch.actions.flatten(0, 1)

    def passes() -> None:
        bare.zero_grad()
        with devices.mixed_precision(devices.CPU, training.bf16):
            latents = encoder.head(encoder.body(images)).float()
            predicted = bare.predictor(latents[: len(actions)], actions)
        torch.cat([latents, predicted]).square().sum().backward()

    rates: list[float] = []

    def timed(steps: range, seconds: float) -> Iterator[int]:
        """Whole cycles of the optimiser, which renews its bases once in each, after a first."""
        yield from steps[:TURN_EVERY]
        ours = theirs = 0.0
        for done in count(TURN, TURN):
            started = time.perf_counter()
            yield from steps[TURN_EVERY + done - TURN : TURN_EVERY + done]
            between = time.perf_counter()
            for _ in range(TURN):
                passes()
            ours, theirs = ours + between - started, theirs + time.perf_counter() - between
            if done % TURN_EVERY == 0 and ours >= seconds:
                rates.extend([done / theirs, done / ours])
                return

    def whole(seconds: float) -> float:
        endless = replace(training, steps=10**9)
        trainer.train(model, data.next_batch, endless, devices.CPU, lambda own: timed(own, seconds))
        return rates.pop()

    against = "its bare forward and backward pass"
    yield compare("a training step", whole, against, lambda _: rates.pop(), TARGET, seconds)
