"""Minari datasets. One inside Minari's root folder opens with `minari.load_dataset(NAME)`."""

import json
import os
import re
from collections.abc import Iterable
from pathlib import Path

import gymnasium as gym
import numpy as np

from wm_envs.datasets.episode import FORMAT_VERSION, Dataset, Episode
from wm_envs.datasets.recipe import Recipe
from wm_envs.extras import require
from wm_envs.scene import ACTION_SIZE


def write(recipe: Recipe, path: Path, records: Iterable[np.void], destination: Path) -> None:
    minari = require("minari", "data")
    require("h5py", "data")
    if not re.fullmatch(r"[-\w]+-v\d+", path.name):
        raise ValueError(f"Minari needs a name with a version, such as push-v0; got {path.name}")
    scene, spec = recipe.scene, None
    if scene.env:
        spec = gym.make(scene.env, recipe.steps, size=recipe.size, **recipe.patch).spec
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


class MinariFolder(Dataset):
    """Any Minari dataset whose observations are frames, or a Dict with frames under `pixels`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        data = path / "data" if (path / "data").is_dir() else path
        if not (data / "metadata.json").exists():
            raise ValueError(f"{path} is not a Minari dataset: it has no data/metadata.json")
        minari = require("minari", "data")
        require("h5py", "data")
        try:
            self.dataset = minari.MinariDataset(data)
        except (ValueError, KeyError) as error:
            raise ValueError(f"{path} is truncated or damaged: {error!r}") from None
        ours = self.dataset.storage.metadata.get("wm_envs", {})
        self._check_version(ours.get("format_version", FORMAT_VERSION))
        if "recipe" in ours:
            self.recipe = Recipe(**ours["recipe"])

    def __len__(self) -> int:
        return len(self.dataset)

    def _load(self, number: int) -> Episode:
        episode = self.dataset[number]
        pixels = episode.observations
        if isinstance(pixels, dict):
            pixels = pixels["pixels"]
        return Episode(np.asarray(pixels), episode.actions, (episode.infos or {}).get("state"))
