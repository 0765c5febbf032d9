"""Minari datasets. One inside Minari's root folder opens with `minari.load_dataset(NAME)`."""

import json
import os
import re
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from wm_envs.datasets.choice import Choice
from wm_envs.datasets.layout import FORMAT_VERSION, Column, Layout, check_version
from wm_envs.datasets.recipe import Recipe
from wm_envs.extras import require
from wm_envs.scene import ACTION_SIZE


def write(recipe: Recipe, path: Path, records: Iterable[np.void], destination: Path) -> None:
    minari = require("minari", "data")
    require("h5py", "data")
    if not re.fullmatch(r"[-\w]+-v\d+", path.name):
        raise ValueError(f"Minari needs a name with a version, such as push-v0; got {path.name}")
    scene, spec = recipe.scene, None
    if scene.env and recipe.is_complete:
        spec = gym.make(scene.env, recipe.steps, size=recipe.size, **recipe.nuisance.keywords).spec
    path.mkdir()
    # Minari's default JPEG would shift the patch's colour by up to 60 of 255.
    storage = minari.dataset.minari_storage.MinariStorage.new(
        path.resolve() / "data",
        gym.spaces.Box(0, 255, recipe.renderer.background.shape, np.uint8),
        gym.spaces.Box(-1, 1, (ACTION_SIZE,)),
        spec,
        jpeg_encoding=False,
    )
    storage.update_metadata(
        {
            "dataset_id": _dataset_id(destination),
            "minari_version": minari.__version__,
            "algorithm_name": "wm-envs data policy",
            "wm_envs": {"format_version": FORMAT_VERSION, "recipe": json.loads(recipe.to_json())},
        }
    )
    for episode in map(recipe.episode, records):
        assert episode.states is not None
        buffer = minari.data_collector.EpisodeBuffer(
            observations=episode.pixels,
            actions=episode.actions,
            rewards=scene.rewards(episode.states[1:].astype(np.float64)),
            terminations=np.zeros(recipe.steps, bool),
            truncations=np.arange(recipe.steps) == recipe.steps - 1,
            infos={"state": episode.states},
        )
        storage.update_episodes([buffer])


def _dataset_id(folder: Path) -> str:
    """Within Minari's root, the id is the path from there."""
    root = Path(os.environ.get("MINARI_DATASETS_PATH", "~/.minari/datasets")).expanduser().resolve()
    folder = folder.resolve()
    return folder.relative_to(root).as_posix() if root in folder.parents else folder.name


class MinariFolder(Layout):
    """Any Minari dataset, in either storage format. Minari loads an episode whole."""

    reward, last_action = "rewards", False

    def __init__(self, path: Path, choice: Choice) -> None:
        super().__init__(path)
        data = path / "data" if (path / "data").is_dir() else path
        minari = require("minari", "data")
        require("h5py" if (data / "main_data.hdf5").exists() else "pyarrow", "data")
        try:
            self._dataset = dataset = minari.MinariDataset(data)
            episodes = dataset.storage.get_episode_metadata(range(len(dataset)))
            self.lengths = np.array([own["total_steps"] for own in episodes], np.int64)
        except (OSError, ValueError, KeyError, TypeError, AttributeError, AssertionError) as error:
            raise ValueError(f"{path} is truncated or damaged: {error!r}") from None
        self.title = f"a Minari dataset ({dataset.storage.FORMAT})"
        ours = dataset.storage.metadata.get("wm_envs", {})
        check_version(path, ours.get("format_version", FORMAT_VERSION))
        self.recipe = Recipe(**ours["recipe"], stored=True) if "recipe" in ours else None
        self._episode = lru_cache(1)(self._load)
        observed = _leaves(dataset.observation_space, "obs")
        acting = _leaves(dataset.action_space, "action")
        self.unreadable, self.columns = [], {}
        for name, space in (observed | acting).items():
            if space.shape is None:
                self.unreadable.append(name)
            else:
                is_discrete = isinstance(space, gym.spaces.Discrete)
                labels = range(space.start, space.start + space.n) if is_discrete else None
                self.columns[name] = Column(space.shape, space.dtype, labels=labels)
        self.columns["rewards"] = Column((), np.dtype(np.float64))
        state = self._episode(0).get("infos/state") if len(dataset) else None
        if isinstance(state, np.ndarray) and state.ndim == 2 and len(state) == self.lengths[0] + 1:
            self.columns["infos/state"] = Column(state.shape[1:], state.dtype)
            self.states = ["infos/state"]
        usual = sorted(filter(self.columns.get, observed), key=lambda name: name != "obs/pixels")
        self.choose(choice, usual, [name for name in acting if name in self.columns])

    def rows(self, column: str, episode: int, first: int, stop: int) -> np.ndarray:
        return np.asarray(self._episode(episode)[column][first:stop])

    def _load(self, number: int) -> dict[str, Any]:
        try:
            episode = self._dataset[number]
        except (OSError, KeyError, ValueError) as error:
            where = f"episode {number} of {self.path}"
            raise ValueError(f"{where} is damaged or incomplete: {error}") from None
        values = _leaves(episode.observations, "obs") | _leaves(episode.actions, "action")
        return values | {"rewards": episode.rewards} | _leaves(episode.infos or {}, "infos")


def _leaves(tree: Any, name: str) -> dict[str, Any]:
    """Nested Dicts and Tuples, of spaces or of their values, by names such as obs/arm/angle."""
    if isinstance(tree, dict | gym.spaces.Dict):
        branches = list(tree.items())
    elif isinstance(tree, tuple | gym.spaces.Tuple):
        branches = list(enumerate(tree))
    else:
        return {name: tree}
    return {n: leaf for key, part in branches for n, leaf in _leaves(part, f"{name}/{key}").items()}
