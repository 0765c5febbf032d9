"""The dynamics of a batch of linear worlds."""

from typing import Any

import numpy as np
from gymnasium import spaces

from wm_envs import checks
from wm_envs.core import streams
from wm_envs.core.kernel import kernel
from wm_envs.core.threads import split
from wm_envs.core.world import Arrays, World
from wm_envs.modes.presets import PRESETS
from wm_envs.modes.render import draw_bars
from wm_envs.modes.system import ACTION_COST, ACTION_SCALE, ModeSystem


class ModesWorld(World):
    """Takes a `preset`, or all of `variance`, `persistence` and `control`: see `ModeSystem`."""

    def __init__(
        self,
        count: int,
        *,
        preset: str | None = None,
        variance: Any = None,
        persistence: Any = None,
        control: Any = None,
        task_weights: Any = None,
        target: float = 2.0,
        basis_seed: int = 0,
    ) -> None:
        lists = {"variance": variance, "persistence": persistence, "control": control}
        keywords = _choose_modes(preset, lists)
        if task_weights is not None:
            keywords["task_weights"] = task_weights
        self.system = system = ModeSystem(**keywords, target=target, basis_seed=basis_seed)
        dimension, gains = len(system.variance), system.action_gains
        checks.fits_in_memory(f"{count:,} envs of {dimension} modes", count * dimension * 64)

        self._deviation = np.sqrt(system.variance)
        self._noise = system.noise_deviation
        self._gain, self._action_of_mode = gains.max(axis=1), gains.argmax(axis=1)
        self._directions = np.ascontiguousarray(system.basis.T)

        # Actions and our normals are both bounded, so the observation is too.
        push = ACTION_SCALE * self._gain + streams.NORMAL_LIMIT * self._noise
        reach = streams.NORMAL_LIMIT * self._deviation + push / (1 - abs(system.persistence))
        bound = (abs(system.basis) @ reach).astype(np.float32)
        self.observation_space = spaces.Box(-bound, bound)
        self.action_space = spaces.Box(-1, 1, (gains.shape[1],))

        self.state = {"modes": np.zeros((count, dimension))}
        self.stream_purposes = {"stream": streams.Purpose.WORLD}
        self.seed_from_entropy(count)

    def restart(self, which: np.ndarray, options: Arrays) -> None:
        _restart(which, self.state["stream"], self.state["modes"], self._deviation)

    def step(self, which: np.ndarray, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rewards = np.zeros(len(which))
        split(
            self.threads,
            _step,
            (which, actions, self.state["stream"], self.state["modes"], rewards),
            self.system.persistence,
            self._gain,
            self._action_of_mode,
            self._noise,
            self._deviation,
            self.system.task_weights,
            self.system.target,
            least=1024,
        )
        return rewards, np.zeros(len(which), bool)

    def observe(self) -> np.ndarray:
        modes = self.state["modes"]
        observations = np.empty(modes.shape, np.float32)
        split(self.threads, _rotate, (modes, observations), self._directions, least=4096)
        return observations

    def info(self) -> Arrays:
        return {"modes": self.state["modes"].copy()}

    def render(self) -> np.ndarray:
        return draw_bars(self.state["modes"], self.system)


def _choose_modes(preset: str | None, lists: dict[str, Any]) -> dict[str, Any]:
    missing = [name for name, values in lists.items() if values is None]
    if len(missing) == len(lists):
        name = "default" if preset is None else checks.choice("preset", preset, PRESETS)
        return dict(PRESETS[name])
    if preset is not None:
        raise ValueError("give either a preset, or variance, persistence and control, not both")
    if missing:
        raise ValueError(f"variance, persistence and control go together; {missing[0]} is missing")
    return lists


@kernel
def _restart(
    which: np.ndarray, stream: np.ndarray, modes: np.ndarray, deviation: np.ndarray
) -> None:
    for i in range(len(which)):
        if which[i]:
            streams.fill_normal(stream, i, modes[i])
            for j in range(len(deviation)):
                modes[i, j] *= deviation[j]


@kernel
def _step(
    which: np.ndarray,
    actions: np.ndarray,
    stream: np.ndarray,
    modes: np.ndarray,
    rewards: np.ndarray,
    persistence: np.ndarray,
    gain: np.ndarray,
    action_of_mode: np.ndarray,
    noise: np.ndarray,
    deviation: np.ndarray,
    weights: np.ndarray,
    target: float,
) -> None:
    normals, u = np.empty(modes.shape[1]), np.empty(actions.shape[1])
    for i in range(len(which)):
        if not which[i]:
            continue
        cost = 0.0
        for j in range(len(u)):
            u[j] = ACTION_SCALE * min(max(actions[i, j], -1.0), 1.0)
            cost += ACTION_COST * u[j] ** 2
        streams.fill_normal(stream, i, normals)
        for j in range(len(normals)):
            modes[i, j] = (
                persistence[j] * modes[i, j]
                + gain[j] * u[action_of_mode[j]]
                + noise[j] * normals[j]
            )
            cost += weights[j] * (modes[i, j] / deviation[j] - target) ** 2
        rewards[i] = -cost


@kernel
def _rotate(modes: np.ndarray, observations: np.ndarray, directions: np.ndarray) -> None:
    """modes @ directions. BLAS would round differently for different sizes of batch."""
    for i in range(len(modes)):
        for axis in range(len(directions)):
            total = 0.0
            for j in range(len(directions)):
                total += modes[i, j] * directions[j, axis]
            observations[i, axis] = total
