"""A user's objective: a class or a function, perhaps named as `file.py:Name` or `module:Name`."""

import inspect
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from torch import nn

from wm_agents.objectives import FULL_OBJECTIVES, OBJECTIVES, Objective
from wm_agents.settings import override
from wm_agents.theory import OBJECTIVE_NAMES, SCORED
from wm_bench.cell import REFERENCES, Cell, Fit, Worker
from wm_bench.given import digests
from wm_envs import checks, user_code

OTHERS = r"_wm_own_|(wm_agents|torch|abc|builtins|typing)\b"
"""The modules of classes that are not from another file of the user's."""

Given = str | type[Objective] | Fit


@dataclass(frozen=True)
class Own:
    """An objective beyond the article's: a user's, or one of ours. It may declare `Settings`."""

    name: str
    """Of its rows."""
    kind: Any
    """A subclass of `Objective`, or a `Fit`."""
    source: user_code.SourceFile | None = None
    """If it was named by its file."""

    def __post_init__(self) -> None:
        name, kind = self.name, self.kind
        if self.is_function:
            try:
                inspect.signature(kind).bind("data", "seed")
            except TypeError as error:
                raise ValueError(f"{name} must take the arguments (data, seed): {error}") from None
            return
        if not (isinstance(kind, type) and issubclass(kind, Objective)):
            raise ValueError(
                f"{name} must be a subclass of wm_agents.objectives.Objective, or a function "
                "fit(data, seed). For a model that is already trained, use audit"
            )
        if inspect.isabstract(kind):
            raise ValueError(f"{name} needs a method loss(self, batch)")
        checks.choice(f"{name}.tuned_as", kind.tuned_as, [None, *OBJECTIVES])
        kind.settings_type()

    @property
    def is_function(self) -> bool:
        return _is_function(self.kind)

    @property
    def is_ours(self) -> bool:
        return self.kind is OBJECTIVES.get(self.name)

    def version(self) -> str:
        """If named by its file: of that, its helpers, and the files with the class's parents."""
        if self.is_ours:
            return "ours"
        if not self.source:
            return digests.digest(self.kind)
        if self.is_function:
            return digests.digest(self.source, self.kind)
        kinds = [kind for kind in self.kind.__mro__ if not re.match(OTHERS, kind.__module__)]
        files = [Path(inspect.getfile(kind)).read_bytes() for kind in kinds]
        return digests.digest(self.source, files)

    def check(self, values: Mapping[str, Any]) -> None:
        """Refuse values that its settings do not take."""
        if not self.is_function:
            override(self.kind.settings_type()(), values, f"{self.name}.", least=float("-inf"))
        elif values:
            raise ValueError(f"{self.name} is a function, and so has no setting {min(values)}")

    def as_class(self) -> type[Objective]:
        """For what writes or opens a checkpoint."""
        if self.is_function:
            raise ValueError(
                f"{self.name} is a function, and a checkpoint needs a subclass of Objective. Give "
                "it to run, or call it yourself and give its model to audit"
            )
        return self.kind


def _is_function(thing: Any) -> bool:
    """A decorator may have made it another kind of object. A trained model is callable too."""
    return callable(thing) and not (isinstance(thing, type | nn.Module) or hasattr(thing, "encode"))


def find(given: Given) -> Own:
    if not (isinstance(given, str | type) or _is_function(given)):
        raise ValueError(
            "an objective must be a name, a class or a function, got an instance of "
            f"{type(given).__name__}. For a model that is already trained, use audit"
        )
    if isinstance(given, str) and not user_code.is_spec(given):
        raise ValueError(
            f"unknown objective {given!r}; valid: {', '.join(OBJECTIVES)}, "
            "or your class or function as FILE.py:NAME or MODULE:NAME"
        )
    name = given.rpartition(":")[2] if isinstance(given, str) else getattr(given, "__name__", "")
    if not (isinstance(given, type) or name.isidentifier()):
        raise ValueError("a function's name is that of its rows, so make it with def")
    if name in OBJECTIVE_NAMES or name.lower() in REFERENCES:
        raise ValueError(f"the rows of one of our agents are called {name}; rename yours")
    if not isinstance(given, str):
        return Own(name, given)
    source, _ = user_code.source_of(given)
    return Own(name, source.need(name, "class or function "), source)


def resolve(objectives: Iterable[Given]) -> dict[str, Own | None]:
    """Each objective by the name of its rows. The article's five have no `Own`."""
    ours: dict[Any, str] = {name: name for name in OBJECTIVES}
    ours |= {kind: name for table in (OBJECTIVES, FULL_OBJECTIVES) for name, kind in table.items()}
    found: dict[str, Own | None] = {}
    for given in objectives:
        if isinstance(given, str | type) and (name := ours.get(given, "")):
            own = None if name in OBJECTIVE_NAMES else Own(name, OBJECTIVES[name])
        else:
            own = find(given)
            name = own.name
        if any(clash(name, other) and found[other] != own for other in found):
            raise ValueError(f"two objectives are called {name}; rename one of them")
        found[name] = own
    return found


def clash(first: str, second: str) -> bool:
    """Whether their cells could share a file, on a disk that ignores case. Ours never do."""
    ours = first in OBJECTIVES or second in OBJECTIVES
    return first == second if ours else first.lower() == second.lower()


def class_of(given: Given | None) -> type[Objective] | None:
    """The class under which to open a checkpoint."""
    if given is None or isinstance(given, type):
        return given
    return None if isinstance(given, str) and given in OBJECTIVES else find(given).as_class()


def is_scored(cell: Cell) -> bool:
    """Whether the theory has a score for its objective. A user's has none, whatever its name."""
    ours = cell.objective in OBJECTIVE_NAMES or cell.form == "simplified"
    return ours and cell.objective in SCORED


def objective_of(cell: Cell, worker: Worker) -> type[Objective]:
    return worker.kind or (FULL_OBJECTIVES if cell.form == "full" else OBJECTIVES)[cell.objective]


def tuned_as(objective: str, kind: type[Objective] | Fit | None) -> str:
    """Which of our objectives lends it its tuning on pixels. A function gets JEPA's data."""
    if not kind:
        return objective
    if not (isinstance(kind, type) and issubclass(kind, Objective)):
        return "jepa"
    parents = (
        name for name in OBJECTIVES if issubclass(kind, (OBJECTIVES[name], FULL_OBJECTIVES[name]))
    )
    return kind.tuned_as or next(parents, "dreamer" if kind.decodes else "jepa")
