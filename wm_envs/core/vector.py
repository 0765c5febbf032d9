"""A batch of worlds as a native Gymnasium vector env."""

from collections.abc import Mapping, Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space

from wm_envs import checks
from wm_envs.core import single
from wm_envs.core.hindsight import Hindsight
from wm_envs.core.member import RENDER_MODES, Members
from wm_envs.core.world import Arrays, pick

METADATA = single.METADATA | {"render_modes": RENDER_MODES}
MAX_THREADS = 1024


class WorldVectorEnv(Hindsight, Members):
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
        super().__init__(num_envs, max_episode_steps, render_mode)
        if not isinstance(autoreset_mode, AutoresetMode):
            checks.choice("autoreset_mode", autoreset_mode, [mode.value for mode in AutoresetMode])
        self.autoreset_mode = AutoresetMode(autoreset_mode)
        self.metadata = {**METADATA, "autoreset_mode": self.autoreset_mode}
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
