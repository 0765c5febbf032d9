"""A dataset whose frames are of a scene of ours, and which therefore gets that world's recipe."""

import warnings

import numpy as np
import torch

from wm_agents.agent import Agent
from wm_bench import worlds
from wm_bench.pixels.data import DataSettings
from wm_bench.pixels.source import Source
from wm_bench.pixels.windows import Episodes
from wm_bench.worlds.logs import stretches
from wm_bench.worlds.logs.log import Logged
from wm_bench.worlds.logs.pool import POOL_BYTES, Pool
from wm_bench.worlds.logs.survey import Survey, survey
from wm_bench.worlds.scenes.drawn import DrawnWorld, StateEpisodes
from wm_envs.datasets import Dataset
from wm_envs.datasets.choice import Choice
from wm_envs.datasets.states import StateFile
from wm_envs.frame import Border
from wm_envs.nuisance import Nuisance

STRETCH = 10_000
"""An episode with more windows than this enters the pool in parts."""
LARGEST_ACTION = 10
"""Our worlds' actions are within ±1, and a log may hold them as they were before clipping."""
FRAMES, SIZE, TOLERANCE = 15, 36, 30


class Collected(Source):
    """Its frames hold the nuisance under which they were collected."""

    def __init__(self, dataset: Dataset, world: DrawnWorld, named: bool) -> None:
        """Unless `named`, nobody has said that the frames are that world's."""
        self.dataset, self.world, self.name = dataset, world, world.name if named else None
        self.recipes, self.action_size = world.recipes, world.action_size
        self.held_out: list[int] = []

    def episodes(
        self, nuisance: Nuisance, settings: DataSettings, seed: int, device: torch.device
    ) -> Episodes:
        if isinstance(file := self.dataset.layout, StateFile):
            states, actions, values = (file.records[n] for n in ("states", "actions", "colours"))
            scene, nuisance = self.world.scene, file.recipe.nuisance
            drawn = StateEpisodes(scene, states, actions, nuisance, values, settings.size, device)
            drawn.lengths[self.held_out] = 0
            return drawn
        read = stretches.reader(self.dataset, settings.size)
        rows = POOL_BYTES / (3 * settings.size**2)
        given = self.dataset, read, settings, seed, rows
        return Pool(*given, stretch=STRETCH, reuse=0, held_out=self.held_out)

    def adopt(self, agent: Agent) -> None:
        super().adopt(agent)
        if self.dataset.recipe:
            agent.origin["patch"] = self.dataset.recipe.patch
        if not self.name:
            agent.origin["data"] = self.dataset.path.name


def source_of(dataset: Dataset, named: str | None) -> Collected | Logged:
    """`named` is the world of ours that the user takes it to be from."""
    recipe = dataset.recipe
    if recipe and named not in (None, recipe.world):
        raise ValueError(
            f"{dataset.path} was collected in the world {recipe.world}, not in {named}"
        )
    world = worlds.find(recipe.world if recipe else named or worlds.DEFAULT)
    if isinstance(dataset.layout, StateFile) and dataset.choice == Choice():
        return Collected(dataset, world, True)
    found, is_named = survey(dataset), bool(recipe or named)
    cause = _misfit(dataset, found, world)
    if not cause and (is_named or _shows(dataset, world)):
        return Collected(dataset, world, is_named)
    if named:
        warnings.warn(
            f"{dataset.path} does not fit {world.title}, as {cause}. It is trained on as a log of "
            "no world",
            stacklevel=3,
        )
    return Logged(dataset, found)


def _misfit(dataset: Dataset, found: Survey, world: DrawnWorld) -> str | None:
    """Why its frames and actions cannot be that world's."""
    if not dataset.frame:
        return "its observations are vectors"
    if len(found.low) != world.action_size:
        return f"an action has {len(found.low)} numbers in place of {world.action_size}"
    if (largest := max(-found.low.min(), found.high.max())) > LARGEST_ACTION:
        return f"it has an action of {largest:g}, where relative ones are within about ±1"
    return None


def _shows(dataset: Dataset, world: DrawnWorld) -> bool:
    """Whether its median frame has most of the scene's ground, and most of what is drawn on it."""
    places = stretches.cut(dataset.lengths, 100)
    chosen = places[np.linspace(0, len(places) - 1, FRAMES, dtype=int)].tolist()
    frames = [dataset.part(number, first, first).observations for number, first, _ in chosen]
    median = np.median([stretches.shrunk(own, SIZE)[0] for own in frames], 0)
    inside = Border.square(SIZE).inside
    scene = inside(world.scene.renderer(SIZE).background).astype(int)
    alike = (abs(inside(median) - scene) <= TOLERANCE).all(-1)
    ground = (abs(scene - np.median(scene, (0, 1))) <= TOLERANCE).all(-1)
    return all(alike[part].mean() > 0.5 for part in (ground, ~ground))
