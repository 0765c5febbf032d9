"""A batch of worlds as a native Gymnasium vector env."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from wm_envs import checks, single
from wm_envs.hindsight import Hindsight
from wm_envs.keywords import WorldKeywords
from wm_envs.member import Member
from wm_envs.world import Arrays, pick

METADATA = single.METADATA | {"render_modes": ["rgb_array"]}
MAX_THREADS = 1024
TIME_LIMIT = ("max_episode_steps", "_max_episode_steps")
"""Its name here, and in Gymnasium's `TimeLimit`."""


class WorldVectorEnv(WorldKeywords, Hindsight, VectorEnv):
    """Equal, step for step, to `SyncVectorEnv` over single envs, in all three autoreset modes.

    `threads` share each step's work, which pays for large batches. The other keywords are those
    of the single env.
    """

    metadata = METADATA

    def __init__(
        self,
        num_envs: int = 1,
        max_episode_steps: int | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
        threads: int = 1,
        **keywords: Any,
    ) -> None:
        self.num_envs = checks.integer("num_envs", num_envs, 1)
        if not isinstance(autoreset_mode, AutoresetMode):
            checks.choice("autoreset_mode", autoreset_mode, [mode.value for mode in AutoresetMode])
        self.autoreset_mode = AutoresetMode(autoreset_mode)
        self.metadata = {**METADATA, "autoreset_mode": self.autoreset_mode}
        self.render_mode = checks.choice(
            "render_mode", render_mode, [None, *METADATA["render_modes"]]
        )
        self.max_episode_steps = _time_limit(max_episode_steps)
        self.build(self.num_envs, keywords)
        self.world.threads = checks.integer("threads", threads, 1, MAX_THREADS)
        self.single_observation_space = self.world.observation_space
        self.single_action_space = self.world.action_space
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._everyone = np.ones(self.num_envs, bool)
        self._steps = np.zeros(self.num_envs, np.int64)
        self._ended = np.zeros(self.num_envs, bool)
        self._started = np.zeros(self.num_envs, bool)
        self._members: list[Member] = []
        self._unused_seeds: dict[int, int] = {}
        """For the members' `np_random`, which is slow to seed and seldom asked for."""

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[Any, dict[str, Any]]:
        """A seed s gives env i the seed s + i. The option `reset_mask` resets only some envs."""
        options = dict(options or {})
        which = self._check_mask(options.pop("reset_mask", self._everyone))
        checked = self.world.check_options(options)
        seeds = self._check_seeds(seed)
        seeded = {i: seed for i, seed in enumerate(seeds) if which[i] and seed is not None}
        self.world.seed(list(seeded), list(seeded.values()))
        if isinstance(seed, int):
            super().reset(seed=seed)
        self._restart(which, checked)
        self._started |= which
        self._unused_seeds |= seeded
        return self.world.observe(), self._info(which)

    def step(self, actions: Any) -> tuple[Any, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        if not self._started.all():
            raise gym.error.ResetNeeded("call reset() before step()")
        actions = checks.array("actions", actions, self.action_space.shape)
        stepping = ~self._ended
        if self._ended.any():
            if self.autoreset_mode is AutoresetMode.DISABLED:
                raise gym.error.ResetNeeded(
                    f"envs {np.flatnonzero(self._ended)} have ended: "
                    "reset them with options={'reset_mask': ...}"
                )
            self._restart(self._ended, {})
        rewards, terminated = self.world.step(stepping, actions)
        self._steps += stepping
        truncated = self._steps >= self.max_episode_steps
        self._ended = terminated | truncated
        final: dict[str, Any] = {}
        if self.autoreset_mode is AutoresetMode.SAME_STEP and self._ended.any():
            final = self._final(self._ended)
            self._restart(self._ended, {})
        info = self._info(self._everyone) | final
        return self.world.observe(), rewards, terminated, truncated, info

    def render(self) -> Any:
        return tuple(self.world.render()) if self.render_mode else None

    def get_state(self) -> Arrays:
        """A copy of every world, with the count of its steps and whether it waits for a reset."""
        return self.world.get_state() | {"steps": self._steps.copy(), "ended": self._ended.copy()}

    def set_state(self, state: Mapping[str, Any]) -> None:
        """Restore what `get_state` gave. The same actions then replay bit for bit."""
        state = dict(state)
        steps, ended = (
            checks.array(f"state[{name!r}]", state.pop(name, None), (self.num_envs,))
            for name in ("steps", "ended")
        )
        self.world.set_state(state)
        self._steps, self._ended = steps.astype(np.int64), ended.astype(bool)
        self._started[:] = True

    @property
    def envs(self) -> list[Member]:
        """Each env of the batch, as a single env."""
        self._members = self._members or [Member(self, i) for i in range(self.num_envs)]
        while self._unused_seeds:
            i, seed = self._unused_seeds.popitem()
            gym.Env.reset(self._members[i], seed=seed)
        return self._members

    def call(self, name: str, /, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Call each env's method, or get its attribute if that is no method."""
        return tuple(self.call_some(range(self.num_envs), name, *args, **kwargs))

    def get_attr(self, name: str) -> tuple[Any, ...]:
        """The same as `call`, as on `SyncVectorEnv`."""
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        """Set an attribute of each env. A list or a tuple holds one value for each.

        The envs share their keywords and their time limit, so those take one value for all.
        """
        if not isinstance(values, list | tuple):
            values = [values] * self.num_envs
        if len(values) != self.num_envs:
            raise ValueError(f"got {len(values)} values of {name} for {self.num_envs} envs")
        self.set_some(name, dict(enumerate(values)))

    def call_some(self, indices: Iterable[int], name: str, /, *args: Any, **kwargs: Any) -> list:
        """`call`, on some of the envs."""
        envs = self.envs
        chosen = [envs[i] for i in indices]
        if name == "set_wrapper_attr":  # In turn, the first env would differ from the others.
            given = dict(zip(("name", "value"), args, strict=False)) | kwargs
            if self.shares(given["name"]):
                self.set_some(given["name"], {env.index: given["value"] for env in chosen})
                return [True] * len(chosen)
        found = [getattr(env, name) for env in chosen]
        return [each(*args, **kwargs) if callable(each) else each for each in found]

    def set_some(self, name: str, values: Mapping[int, Any]) -> None:
        """`set_attr`, on the envs whose indices are the keys."""
        envs = self.envs
        if not self.shares(name):
            for i, value in values.items():
                setattr(envs[i], name, value)
            return
        wanted = [getattr(envs[0], name)] * self.num_envs
        for i, value in values.items():
            wanted[i] = value
        if not all(np.array_equal(value, wanted[0]) for value in wanted):
            raise ValueError(
                f"the envs are one batch, and share one {name}. For envs that differ, give "
                "gym.make_vec vectorization_mode='sync', or make_vec_env vec_env_cls=DummyVecEnv"
            )
        if name in TIME_LIMIT:
            self.max_episode_steps = _time_limit(wanted[0])
        elif name == "render_mode":
            self.render_mode = checks.choice(name, wanted[0], [None, *METADATA["render_modes"]])
        else:
            setattr(self, name, wanted[0])

    def shares(self, name: str) -> bool:
        """Whether an attribute has one value for all the envs."""
        return name in self.keywords or name in (*TIME_LIMIT, "render_mode")

    def _restart(self, which: np.ndarray, options: Arrays) -> None:
        self.world.restart(which, options)
        self._steps[which] = 0
        self._ended = self._ended & ~which

    def _info(self, which: np.ndarray) -> dict[str, Any]:
        info = {}
        for name, values in self.world.info().items():
            if which is not self._everyone:
                values[~which] = 0
            info[name], info[f"_{name}"] = values, which.copy()
        return info

    def _final(self, which: np.ndarray) -> dict[str, Any]:
        observations = self.world.observe()
        final = np.full(self.num_envs, None, object)
        for i in np.flatnonzero(which):
            final[i] = pick(observations, int(i))
        return {
            "final_obs": final,
            "_final_obs": which.copy(),
            "final_info": self._info(which),
            "_final_info": which.copy(),
        }

    def _check_mask(self, mask: Any) -> np.ndarray:
        mask = np.asarray(mask)
        if mask.dtype != bool or mask.shape != (self.num_envs,):
            raise ValueError(f"reset_mask must hold one bool for each of {self.num_envs} envs")
        if not (self._started | mask).all():
            raise gym.error.ResetNeeded("the first reset() must reset every env")
        return mask

    def _check_seeds(self, seed: Any) -> Sequence[int | None]:
        if seed is None:
            return []
        if np.ndim(seed) == 0:
            first = checks.integer("seed", seed, 0)
            return range(first, first + self.num_envs)
        if len(seed) != self.num_envs:
            raise ValueError(f"got {len(seed)} seeds for {self.num_envs} envs")
        return [None if each is None else checks.integer("seed", each, 0) for each in seed]


def _time_limit(steps: int | None) -> float:
    """As in `gym.make`, -1 means no limit."""
    return np.inf if steps in (None, -1) else checks.integer("max_episode_steps", steps, 1)
