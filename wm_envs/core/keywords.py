"""An env's keywords as its attributes, which is how vector envs read and change an env."""

from collections.abc import Mapping
from copy import copy, deepcopy
from typing import Any

import numpy as np

from wm_envs import checks
from wm_envs.core.world import World


class Keywords:
    """Assigning to a keyword takes effect, or raises a `ValueError` and changes nothing.

    A subclass calls `expose`, and defines `adopt`.
    """

    defaults: Mapping[str, Any]
    keywords: dict[str, Any]
    """Each one's value, as it was given or else by default."""

    @classmethod
    def expose(cls, defaults: Mapping[str, Any]) -> None:
        cls.defaults = defaults
        for name in defaults:
            setattr(cls, name, _Keyword(name))

    def adopt(self, keywords: dict[str, Any]) -> bool:
        """Go on with these, unless they need other spaces. It may only rebind attributes."""
        raise NotImplementedError

    def why_not(self, name: str, value: Any) -> str | None:
        """Why a keyword cannot take a value, or None. Raising it would end a worker process."""
        try:
            if name in self.keywords:
                setattr(copy(self), name, value)
        except ValueError as error:
            return str(error)
        return None


class WorldKeywords(Keywords):
    """Those of an env with a `world`. Any may change that leaves the spaces as they are."""

    world_type: Any
    """Called with the number of envs and the env's own keywords."""
    world: World

    def __init_subclass__(cls, **arguments: Any) -> None:
        super().__init_subclass__(**arguments)
        if "world_type" in vars(cls):
            cls.expose(cls.world_type.defaults())

    def build(self, count: int, keywords: dict[str, Any]) -> None:
        checks.keywords(keywords, self.defaults)
        self.world = self.world_type(count, **keywords)
        self.keywords = {**self.defaults, **deepcopy(keywords)}

    def adopt(self, keywords: dict[str, Any]) -> bool:
        old, new = self.world, self.world_type(self.world.count, **keywords)
        if (new.observation_space, new.action_space) != (old.observation_space, old.action_space):
            return False
        new.take_over(old)
        self.world = new
        return True


class _Keyword:
    def __init__(self, name: str) -> None:
        self.name = name

    def __get__(self, env: Keywords | None, owner: type) -> Any:
        return self if env is None else deepcopy(env.keywords[self.name])

    def __set__(self, env: Keywords, value: Any) -> None:
        # One that is at its default might be refused if it were given.
        given = {
            name: own
            for name, own in env.keywords.items()
            if not np.array_equal(own, env.defaults[name])
        }
        if not env.adopt(given | {self.name: value}):
            raise ValueError(
                f"{self.name}={value!r} would change the env's spaces, on which wrappers and "
                "agents are built; make a new env with that keyword"
            )
        env.keywords = env.keywords | {self.name: deepcopy(value)}
