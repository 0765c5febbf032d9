"""A log in place of a world: it gives the presets, the batches, the networks and the units."""

import warnings
from dataclasses import replace
from functools import partial

import numpy as np

from wm_agents.actions import BoxActions
from wm_agents.networks.columns import ColumnNetworks, dtype_for
from wm_bench.pixels import training
from wm_bench.pixels.data import Batches, DataSettings
from wm_bench.pixels.file_data import POOL_BYTES, Pool
from wm_bench.pixels.settings import Setup
from wm_bench.runs.cell import Worker
from wm_bench.worlds.logs import presets
from wm_bench.worlds.logs.survey import Survey
from wm_envs.datasets import Dataset

STRETCH = 250
"""Short, so that a pool holds many moments of a long recording."""
REUSE = 16
"""Decoding a frame of a video costs more than training on it."""
RELATIVE, ALIKE = (0.2, 1.5), 1.1
"""Actions that all reach alike, and so far, to both sides of 0 are what a model of frames takes."""


class Log:
    def __init__(self, dataset: Dataset, found: Survey) -> None:
        self.dataset, self.found = dataset, found
        reaches = np.concatenate([-found.low, found.high])
        continuous = all(isinstance(part, BoxActions) for part in found.actions.parts)
        # The planner has one limit for all of them.
        most = min(RELATIVE[1], ALIKE * reaches.min(initial=np.inf))
        within = ((RELATIVE[0] <= reaches) & (reaches <= most)).all()
        relative = dataset.frame and found.actions.steers and continuous and within
        self.actions = None if relative else found.actions
        self.limit = float(reaches.min()) if relative else 1.0

    def presets(self, form: str) -> dict[str, Setup]:
        if self.dataset.frame:
            usual = presets.of_frames(form == "full")
        else:
            usual = presets.of_vectors(form == "full", sum(map(bool, self.found.deviation)))
        return {name: self._fitted(setup) for name, setup in usual.items()}

    def data(self, settings: DataSettings, seed: int) -> Pool:
        dataset, found = self.dataset, self.found
        dtype = dtype_for(found.mean, found.deviation)
        seen = 3 * settings.size**2 if dataset.frame else dtype.itemsize * dataset.width
        fitting = POOL_BYTES / (seen + 4 * found.actions.size + 4)
        rows = min(fitting, settings.episodes * (settings.steps + 1))
        pool = Pool(dataset, settings, seed, rows, self.actions, dtype, STRETCH, REUSE)
        self._warn(pool.span)
        return pool

    def train(
        self, objective: str, data: Batches, setup: Setup, seed: int, worker: Worker
    ) -> training.Trained:
        dataset, found = self.dataset, self.found
        columns = partial(ColumnNetworks, found.mean, found.deviation, data.action_size)
        networks = None if dataset.frame else columns
        trained = training.train(objective, data, setup, seed, worker, None, {}, networks)
        agent = replace(trained.agent, actions=self.actions)
        if frame := dataset.frame:
            agent.observed = [frame.height, frame.width, 3]
        else:
            agent.size, agent.observed, agent.bf16 = dataset.width, [dataset.width], False
            agent.origin["observations"] = [*dataset.names]
        agent.origin |= {"data": dataset.path.name, "actions": [*dataset.action_names]}
        return replace(trained, agent=agent)

    def _fitted(self, setup: Setup) -> Setup:
        deviation = self.limit * setup.planner.deviation
        planner = replace(setup.planner, limit=self.limit, deviation=deviation)
        return presets.fitted(replace(setup, planner=planner), self.dataset.lengths)

    def _warn(self, span: int) -> None:
        path, lengths = self.dataset.path, self.dataset.lengths
        if not self.found.actions.steers:
            cause = "the actions never change" if len(self.found.low) else "there are no actions"
            warnings.warn(
                f"in {path} {cause}, so the agent can encode and predict, but cannot act",
                stacklevel=4,
            )
        if (share := lengths[lengths < span].sum() / lengths.sum()) > 0.1:
            warnings.warn(
                f"{share:.0%} of the steps in {path} are left out, as their episodes have under "
                f"{span}; a smaller data.block or data.window would use them",
                stacklevel=4,
            )
