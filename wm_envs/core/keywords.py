"""An env's keywords as its attributes, which is how vector envs read and change an env."""

from collections.abc import Iterable, Mapping
from copy import deepcopy
from typing import Any

import numpy as np

from wm_envs.core.world import World


class Keywords:
    """Assigning to a keyword takes effect, or raises a `ValueError` and changes nothing.

    A subclass calls `expose` with the names, and defines `rebuilt` and `adopt`.
    """

    keywords: dict[str, Any]
    """Each one's value, as it was given or else by default."""

    @classmethod
    def expose(cls, names: Iterable[str]) -> None:
        for name in names:
            setattr(cls, name, _Keyword(name))

    def rebuilt(self, name: str, value: Any) -> Any:
        """What `adopt` needs for that change, or a `ValueError`."""
        raise NotImplementedError

    def adopt(self, rebuilt: Any) -> None:
        raise NotImplementedError

    def changed(self, defaults: Mapping[str, Any]) -> dict[str, Any]:
        """The keywords that differ from their defaults. One of the others might be refused."""
        return {
            name: value
            for name, value in self.keywords.items()
            if not np.array_equal(value, defaults[name])
        }

    def why_not(self, name: str, value: Any) -> str | None:
        """Why a keyword cannot take a value, or None. Raising it would end a worker process."""
        try:
            if name in self.keywords:
                self.rebuilt(name, value)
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
        self.world = self.world_type(count, **keywords)
        self.keywords = self.world_type.defaults() | deepcopy(keywords)

    def rebuilt(self, name: str, value: Any) -> World:
        old = self.world
        new = self.world_type(old.count, **self.changed(self.world_type.defaults()) | {name: value})
        if (new.observation_space, new.action_space) != (old.observation_space, old.action_space):
            raise changes_spaces(name, value)
        return new

    def adopt(self, rebuilt: World) -> None:
        rebuilt.take_over(self.world)
        self.world = rebuilt


def changes_spaces(name: str, value: Any) -> ValueError:
    return ValueError(
        f"{name}={value!r} would change the env's spaces, on which wrappers and agents are built; "
        "make a new env with that keyword"
    )


class _Keyword:
    def __init__(self, name: str) -> None:
        self.name = name

    def __get__(self, env: Keywords | None, owner: type) -> Any:
        return self if env is None else deepcopy(env.keywords[self.name])

    def __set__(self, env: Keywords, value: Any) -> None:
        env.adopt(env.rebuilt(self.name, value))
        env.keywords[self.name] = deepcopy(value)
