"""A user's objective: a class, or one that is named as `file.py:Class` or `module:Class`."""

import inspect
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wm_agents.objectives import FULL_OBJECTIVES, OBJECTIVES, Objective
from wm_agents.settings import override
from wm_agents.theory import OBJECTIVE_NAMES
from wm_bench import digests, user_code
from wm_bench.runs.cell import REFERENCES, Cell, Worker
from wm_envs import checks

OTHERS = r"_wm_own_|(wm_agents|torch|abc|builtins|typing)\b"
"""The modules of classes that are not from another file of the user's."""

Given = str | type[Objective]


@dataclass(frozen=True)
class Own:
    name: str
    """Of its rows."""
    kind: type[Objective]
    source: user_code.Source | None = None
    """If it was named by its file."""

    def __post_init__(self) -> None:
        name, kind = self.name, self.kind
        if not (isinstance(kind, type) and issubclass(kind, Objective)):
            raise ValueError(
                f"{name} must be a subclass of wm_agents.objectives.Objective. "
                "For a model that is already trained, use audit"
            )
        if inspect.isabstract(kind):
            raise ValueError(f"{name} needs a method loss(self, batch)")
        checks.choice(f"{name}.tuned_as", kind.tuned_as, [None, *OBJECTIVE_NAMES])
        kind.settings_type()

    def version(self) -> str:
        """If named by its file: of that, and the user's other files with the class or a parent."""
        if not self.source:
            return digests.digest(self.kind)
        kinds = [kind for kind in self.kind.__mro__ if not re.match(OTHERS, kind.__module__)]
        files = [Path(inspect.getfile(kind)).read_bytes() for kind in kinds]
        return digests.short(self.source.text.encode(), *files)

    def check(self, values: Mapping[str, Any]) -> None:
        """Refuse values that its settings do not take."""
        override(self.kind.settings_type()(), values, f"{self.name}.", least=float("-inf"))


def find(given: Given) -> Own:
    if not isinstance(given, str | type):
        raise ValueError(
            f"an objective must be a name or a class, got an instance of {type(given).__name__}. "
            "For a model that is already trained, use audit"
        )
    if isinstance(given, str) and not user_code.is_spec(given):
        raise ValueError(
            f"unknown objective {given!r}; valid: {', '.join(OBJECTIVES)}, "
            "FILE.py:CLASS or MODULE:CLASS"
        )
    name = given.rpartition(":")[2] if isinstance(given, str) else given.__name__
    if name.lower() in (*OBJECTIVES, *REFERENCES):
        raise ValueError(f"the name {name} is taken by one of our agents; rename the class")
    if not isinstance(given, str):
        return Own(name, given)
    source, _ = user_code.source_of(given)
    return Own(name, source.need(name, "class "), source)


def resolve(objectives: Iterable[Given]) -> dict[str, Own | None]:
    """Each objective by the name of its rows. Ours, by name or as classes, have no `Own`."""
    ours: dict[Any, str] = {name: name for name in OBJECTIVES}
    ours |= {kind: name for table in (OBJECTIVES, FULL_OBJECTIVES) for name, kind in table.items()}
    found: dict[str, Own | None] = {}
    for given in objectives:
        own = None if isinstance(given, str | type) and given in ours else find(given)
        name = own.name if own else ours[given]
        # Names are also those of files, on disks that may ignore case.
        if any(other.lower() == name.lower() and found[other] != own for other in found):
            raise ValueError(f"two objectives are called {name}; rename one of the classes")
        found[name] = own
    return found


def class_of(given: Given | None) -> type[Objective] | None:
    """The class under which to open a checkpoint."""
    if not isinstance(given, str):
        return given
    return None if given in OBJECTIVES else find(given).kind


def objective_of(cell: Cell, worker: Worker) -> type[Objective]:
    return worker.own or (FULL_OBJECTIVES if cell.form == "full" else OBJECTIVES)[cell.objective]


def own_class(objective: str, kind: type[Objective] | None) -> type[Objective] | None:
    """A worker's `own`. Like a user's, an objective of ours beyond the article has one form."""
    return kind or (None if objective in OBJECTIVE_NAMES else FULL_OBJECTIVES.get(objective))


def tuned_as(objective: str, kind: type[Objective] | None) -> str:
    """Which of the article's objectives lends it its tuning on pixels."""
    if not (own := own_class(objective, kind)):
        return objective
    parents = (
        name
        for name in OBJECTIVE_NAMES
        if issubclass(own, (OBJECTIVES[name], FULL_OBJECTIVES[name]))
    )
    return own.tuned_as or next(parents, "dreamer" if own.decodes else "jepa")
