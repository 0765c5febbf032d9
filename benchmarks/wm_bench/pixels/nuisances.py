"""How the benchmark names a nuisance: by an env's keywords, some of which are settings."""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib import import_module
from inspect import getsource
from typing import Any

from wm_bench.given.digests import digest
from wm_envs import nuisance as nuisances
from wm_envs.nuisance import KNOBS, Nuisance
from wm_envs.nuisance.floor import Floor
from wm_envs.nuisance.lookup import Choice

Keywords = Mapping[str, Any]
"""A goal env's, for its nuisance."""


@dataclass(frozen=True, kw_only=True)
class Knobs:
    strength: float | None = None
    """That of the nuisances, in place of 1. A patch has none."""
    persistence: float | None = None
    """The chance that a step keeps a nuisance's values, in place of its own. A patch has none."""
    pictures: str | None = None
    """A picture, a folder of them or a video, for the nuisances floor and video."""

    def knobs(self) -> dict[str, Any]:
        """Those that are given."""
        return {name: own for name in KNOBS if (own := getattr(self, name)) is not None}

    def turned(self, keywords: Keywords) -> Keywords:
        """With the knobs that their nuisance takes."""
        if not (given := self.knobs()):
            return keywords
        taken = nuisance_of(keywords).knobs
        return {**keywords, **{name: own for name, own in given.items() if name in taken}}

    def check_taken(self, conditions: Mapping[str, Keywords]) -> None:
        for name in self.knobs():
            if not any(name in nuisance_of(own).knobs for own in conditions.values()):
                raise ValueError(f"{name} is no knob of {' or '.join(conditions)}")


def nuisance_of(keywords: Keywords) -> Nuisance:
    """Frames that are no task's have no goal."""
    return nuisances.of(**{name: own for name, own in keywords.items() if name != "goal_colour"})


def named(choices: list[Choice]) -> dict[str, Keywords]:
    """Grey and then those, by the names of their conditions."""
    found: dict[str, Keywords] = {}
    for choice in ["grey", *choices]:
        made = nuisances.of(choice)
        if nuisances.is_ours(made) and made.keywords != nuisances.of(made.name).keywords:
            raise ValueError(
                f"this {made.name} differs from ours, whose name it has; give the name, and set "
                "strength, persistence or pictures, or make it a subclass"
            )
        own = {"nuisance": made.name if nuisances.is_ours(made) else made}
        for name, other in found.items():
            if name.lower() == made.name.lower() and recorded(other) != recorded(own):
                raise ValueError(f"two nuisances are called {name}; rename one of them")
        found[made.name] = own
    return found


def described(keywords: Keywords) -> dict[str, Any]:
    """As JSON values, for a checkpoint. A user's class or pictures leave only their names."""
    if nuisances.is_complete(keywords):
        return {**keywords}
    return {**keywords, **nuisance_of(keywords).keywords}


def recorded(keywords: Keywords) -> dict[str, Any]:
    """`described`, with a digest of the user's code and pictures in it, if there are any."""
    parts = nuisance_of(keywords).parts
    theirs: list[Any] = [(type(part), vars(part)) for part in parts if not nuisances.is_ours(part)]
    # One that was put among ours as a new file is as likely to be edited.
    added = [p for p in parts if nuisances.is_ours(p) and type(p).apply is not Nuisance.apply]
    theirs += [getsource(import_module(part.__module__)) for part in added]
    albums = [part.album.digest for part in parts if isinstance(part, Floor) and part.pictures]
    return described(keywords) | ({"version": digest(theirs, albums)} if theirs or albums else {})


def chosen(choice: Choice) -> dict[str, Any]:
    """Its keywords. A user's file is read only here."""
    return {"nuisance": choice if nuisances.is_built_in(choice) else nuisances.of(choice)}


def again(stored: Keywords, choice: Choice, knobs: Knobs) -> dict[str, Any]:
    """The keywords of `choice`, or else of the nuisance that a checkpoint describes.

    The one that it trained under has the knobs that it had then, unless others are given.
    """
    name, keywords = stored.get("nuisance", "grey"), {**stored}
    if choice is not None:
        keywords = chosen(choice)
        if not is_same(stored, nuisance_of(keywords).name) or isinstance(choice, Nuisance):
            return keywords | knobs.knobs()
        keywords |= {name: stored[name] for name in KNOBS if name in stored}
    elif not nuisances.is_built_in(name):
        raise ValueError(
            f"this agent was trained under a nuisance of your own, {name}: give it, or another, as "
            "--nuisance"
        )
    if stored.get("pictures") and not knobs.pictures:
        raise ValueError(
            f"this agent was trained on the pictures {stored['pictures']}: give them as --set "
            "pictures=PATH, or give another nuisance"
        )
    return keywords | knobs.knobs()


def is_same(stored: Keywords, name: str) -> bool:
    """Whether a checkpoint describes that nuisance, whose parts may be in any order."""
    return sorted(stored.get("nuisance", "grey").split("+")) == sorted(name.split("+"))


def in_words(keywords: Keywords) -> str:
    """Those of its knobs that were turned."""
    return ", ".join(f"{name}={own}" for name, own in described(keywords).items() if name in KNOBS)
