"""A log of no world as a source. It has no tasks."""

import warnings
from dataclasses import replace

import numpy as np
import torch

from wm_agents.actions import BoxActions
from wm_agents.agent import Agent
from wm_agents.networks.columns import ColumnNetworks, dtype_for
from wm_agents.networks.pixels import ChosenNetworks, PixelSettings
from wm_bench.pixels import recipes
from wm_bench.pixels.data import DataSettings
from wm_bench.pixels.setups import Setup
from wm_bench.pixels.source import Source
from wm_bench.pixels.windows import Episodes, Windows
from wm_bench.worlds.logs import added, stretches
from wm_bench.worlds.logs.pool import Pool, fitting
from wm_bench.worlds.logs.survey import Survey
from wm_envs.datasets import Dataset, Episode
from wm_envs.nuisance import Nuisance

RELATIVE, ALIKE = (0.2, 1.5), 1.1
"""Actions that all reach alike, and so far, to both sides of 0 are what a model of frames takes."""


class Logged(Source):
    """Under grey its frames are as they were recorded."""

    def __init__(self, dataset: Dataset, found: Survey) -> None:
        self.dataset, self.found = dataset, found
        self.held_out: list[int] = []
        """The episodes that it does not train on."""
        reaches = np.concatenate([-found.low, found.high])
        continuous = all(isinstance(part, BoxActions) for part in found.actions.parts)
        # The planner has one limit for all of them.
        most = min(RELATIVE[1], ALIKE * reaches.min(initial=np.inf))
        within = ((RELATIVE[0] <= reaches) & (reaches <= most)).all()
        relative = dataset.frame and found.actions.steers and continuous and within
        self.actions, self.action_size = None if relative else found.actions, found.actions.size
        self.limit = float(reaches.min()) if relative else 1.0
        self.dtype = torch.empty(0, dtype=dtype_for(found.mean, found.deviation)).numpy().dtype
        """Of its vectors."""
        columns = sum(map(bool, found.deviation))
        stock = recipes.logged_frames() if dataset.frame else recipes.logged_vectors(columns)
        usual, full = (
            {name: self._fitted(setup) for name, setup in presets.items()}
            for presets in (stock.usual, stock.full)
        )
        self.recipes = recipes.Recipes(usual, usual, full)

    def episodes(
        self, nuisance: Nuisance, settings: DataSettings, seed: int, device: torch.device
    ) -> Episodes:
        dataset = self.dataset
        if nuisance.varies:
            added.check(nuisance, dataset)
        read = self._reader(settings.size, nuisance)
        seen = 3 * settings.size**2 if dataset.frame else self.dtype.itemsize * dataset.width
        rows = fitting(settings, seen, self.action_size)
        pool = Pool(dataset, read, settings, seed, rows, held_out=self.held_out)
        self._warn(settings.span)
        return pool

    def networks(self, data: Windows, settings: PixelSettings) -> ChosenNetworks:
        if self.dataset.frame:
            return super().networks(data, settings)
        return ColumnNetworks(self.found.mean, self.found.deviation, data.action_size, settings)

    def adopt(self, agent: Agent) -> None:
        super().adopt(agent)
        dataset = self.dataset
        if frame := dataset.frame:
            agent.observed = [frame.height, frame.width, 3]
        else:
            agent.size, agent.observed, agent.bf16 = dataset.width, [dataset.width], False
            agent.origin["observations"] = [*dataset.names]
        agent.origin |= {"data": dataset.path.name, "actions": [*dataset.action_names]}

    def _reader(self, side: int, nuisance: Nuisance) -> stretches.Read:
        stored = stretches.reader(self.dataset, side)

        def read(number: int, first: int, last: int) -> Episode:
            part = stored(number, first, last)
            if self.actions:
                part = replace(part, actions=self.actions.to_model(part.actions))
            if part.pixels is not None:
                steps = np.arange(first, last + 1)
                return replace(part, pixels=added.throughout(part.pixels, nuisance, number, steps))
            return replace(part, states=part.observations.astype(self.dtype))

        return read

    def _fitted(self, setup: Setup) -> Setup:
        """With blocks, windows and plans no longer than the episodes with half of the steps."""
        usual = stretches.usual_length(self.dataset.lengths)
        data, planner = setup.tunings["jepa"].data, setup.planner
        block = min(max(usual // (data.window - 1), 1), data.block)
        horizon = min(planner.horizon, blocks := usual // block)
        planner = replace(
            planner,
            limit=self.limit,
            deviation=self.limit * planner.deviation,
            horizon=horizon,
            execute=min(planner.execute, horizon),
        )
        return replace(setup, planner=planner).each(
            lambda own: own.but(data={"block": block, "window": min(own.data.window, blocks + 1)})
        )

    def _warn(self, span: int) -> None:
        path, lengths = self.dataset.path, self.dataset.lengths
        if not self.found.actions.steers:
            cause = "the actions never change" if len(self.found.low) else "there are no actions"
            warnings.warn(
                f"in {path} {cause}, so the agent can encode and predict, but cannot act",
                stacklevel=1,
            )
        if (share := lengths[lengths < span].sum() / lengths.sum()) > 0.1:
            warnings.warn(
                f"{share:.0%} of the steps in {path} are left out, as their episodes have under "
                f"{span}; a smaller data.block or data.window would use them",
                stacklevel=1,
            )
