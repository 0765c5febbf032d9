"""One copy of someone's env, and what it was slow to draw."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeVar

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec, load_env_creator

from wm_envs.replay.view import View

Drawn = TypeVar("Drawn")


class HeldEnv:
    def __init__(self, make: Callable[[], gym.Env]) -> None:
        self.make = make
        self._kept: dict[str, tuple[Any, Any]] = {}
        self._spec: EnvSpec | None = None

    def __getstate__(self) -> dict[str, Any]:
        """A worker makes an env of its own."""
        return {"make": self.make, "_kept": {}, "_spec": self._spec}

    @cached_property
    def view(self) -> View:
        if self._spec:
            gym.registry.setdefault(self._spec.id, self._spec)
        return View(self.make())

    def keep_spec(self) -> None:
        """A script or a notebook may have registered the env, and no worker has run that."""
        if (spec := self.view.env.unwrapped.spec) and (spec := gym.registry.get(spec.id)):
            entry: Any = spec.entry_point
            entry = load_env_creator(entry) if isinstance(entry, str) else entry
            self._spec = replace(spec, entry_point=entry)

    @contextmanager
    def watched(self) -> Iterator[View]:
        """Nothing that is drawn counts unless the env still draws rightly afterwards."""
        if self.view.fault():  # Closing another copy may have spoilt this one since its last use.
            first = self.view.first
            del self.view
            self.view.first = first
            self.view.check()
        yield self.view
        self.view.check()

    def once(self, what: str, key: Any, draw: Callable[[View], Drawn]) -> Drawn:
        """A seed's cells follow each other, and share the last `what` that was drawn."""
        if what not in self._kept or self._kept[what][0] != key:
            with self.watched() as view:
                drawn = draw(view)
            self._kept[what] = key, drawn
        return self._kept[what][1]
