"""A dataset of someone's env, read as that env's own frames and actions are."""

import hashlib
import warnings

import numpy as np

from wm_agents.actions import Actions, DiscreteActions, is_one_hot
from wm_bench.worlds.gym.played import within
from wm_bench.worlds.logs import stretches
from wm_bench.worlds.logs.pool import STRETCH
from wm_envs.datasets import Dataset, Episode
from wm_envs.frame import inner_side
from wm_envs.replay.camera import Camera
from wm_envs.replay.liveness import check_films
from wm_envs.replay.pictures import DARKEST, squared
from wm_envs.replay.view import View

CHECKED = 64
"""Stretches that show whether the frames are blank or still."""


class Reader:
    def __init__(self, dataset: Dataset, view: View, actions: Actions, size: int) -> None:
        if not dataset.frame:
            raise ValueError(
                f"a world's data must be frames, but the observations in {dataset.path} are "
                "vectors. Name its frames with --observation, or give it to `train` without --world"
            )
        if not dataset.action_names:
            raise ValueError(f"{dataset.path} has no actions; name their columns with --action")
        self.dataset, self.actions, self.space = dataset, actions, view.env.action_space
        self.side, self.peak = inner_side(size), 0
        longest = int(dataset.lengths.argmax())
        camera = view.camera_for(self._film(longest, 0, min(dataset.lengths[longest], 50)))
        self.camera = None if camera == Camera(0, 255) else camera

    def __call__(self, number: int, first: int, last: int) -> Episode:
        """Those steps, with pictures that fit a frame's border, and a model's actions."""
        stored = stretches.read(self.dataset, number, first, last, self._shrunk)
        pictures = stored.pixels
        if self.camera:  # A stack or another scale.
            pictures = self._shrunk(np.stack([*map(self.camera, self._film(number, first, last))]))
        return Episode(pictures, self._taken(stored.actions), None, stored.rewards)

    def check(self) -> None:
        """Refuse actions that the env does not take, and frames that are blank or still."""
        places = stretches.cut(self.dataset.lengths, STRETCH)
        places = np.random.default_rng(0).permutation(places[places[:, 2] > places[:, 1]])
        if not (films := [self(*place).observations for place in places[:CHECKED].tolist()]):
            return
        if self.peak < DARKEST:
            raise ValueError(
                f"the frames of {self.dataset.path} are blank: no level is above {self.peak} of 255"
            )
        check_films(films, str(self.dataset.path))

    def _film(self, number: int, first: int, last: int) -> np.ndarray:
        return self.dataset.observed(number, first, last).reshape(-1, *self.dataset.shape)

    def _shrunk(self, frames: np.ndarray) -> np.ndarray:
        self.peak = max(self.peak, frames.max())
        return np.stack([squared(frame, self.side) for frame in frames])

    def _taken(self, stored: np.ndarray) -> np.ndarray:
        actions, path = self.actions, self.dataset.path
        coded = isinstance(actions, DiscreteActions) and stored.shape[1] == actions.size > 1
        given = actions.to_env(stored) if coded and is_one_hot(stored) else stored
        try:
            moves = actions.to_model(given)
        except ValueError as error:
            raise ValueError(f"{path} does not fit the env: {error}") from None
        taken = actions.to_model([within(self.space, action) for action in given])
        if (abs(taken - moves) > 0.01).any(1).mean() > 0.5:
            warnings.warn(
                f"most actions of an episode in {path} lie outside {self.space}, and are clipped "
                "to it; are they in other units?",
                stacklevel=1,
            )
        return taken


def digest(dataset: Dataset) -> str:
    """Of all that a `Reader` can take from it, wherever it lies and however it is stored."""
    whole = hashlib.sha256(np.asarray(dataset.lengths, np.int64).tobytes())
    most = stretches.steps_within(dataset, stretches.READ_BYTES)
    for place in stretches.cut(dataset.lengths, most).tolist():
        part = dataset.part(*place)
        for values in (part.pixels, part.actions, stretches.rewards_of(dataset, part)):
            whole.update(b"" if values is None else values.tobytes())
    return whole.hexdigest()
