"""A user's objective, named as `file.py:Class` or `module:Class`."""

import hashlib
import importlib.util
import inspect
import linecache
import re
import sys
import traceback
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import ModuleType

from wm_agents.objectives import FULL_OBJECTIVES, OBJECTIVES, Objective
from wm_agents.theory import OBJECTIVE_NAMES
from wm_bench.runs.cell import REFERENCES, Cell, Worker
from wm_envs import checks

OTHERS = r"_wm_own_|(wm_agents|torch|abc|builtins|typing)\b"
"""The modules of classes that are not from another file of the user's."""


@dataclass(frozen=True)
class Source:
    """The text is read once, so every worker runs the same, with or without the file."""

    name: str
    """Of the class, and so of its rows."""
    path: Path
    text: str
    package: str
    imports: Path
    """A folder from which it may import."""

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.text.encode()).hexdigest()[:16]

    def version(self) -> str:
        """A digest of the text, and of the user's other files that define the class or a parent."""
        kinds = [kind for kind in self.load().__mro__ if not re.match(OTHERS, kind.__module__)]
        files = [Path(inspect.getfile(kind)).read_bytes() for kind in kinds]
        return hashlib.sha256(b"".join([self.text.encode(), *files])).hexdigest()[:16]

    def load(self) -> type[Objective]:
        kind = getattr(_execute(self), self.name, None)
        if kind is None:
            raise ValueError(f"{self.path} has no class {self.name}")
        if not (isinstance(kind, type) and issubclass(kind, Objective)):
            raise ValueError(
                f"{self.name} must be a subclass of wm_agents.objectives.Objective. "
                "For a model that is already trained, call wm_bench.scoring.score"
            )
        if inspect.isabstract(kind):
            raise ValueError(f"{self.name} needs a method loss(self, batch)")
        checks.choice(f"{self.name}.tuned_as", kind.tuned_as, [None, *OBJECTIVE_NAMES])
        return kind


@cache
def _execute(source: Source) -> ModuleType:
    name, path = f"_wm_own_{source.digest}", str(source.path)
    module = sys.modules[name] = ModuleType(name)
    module.__file__, module.__package__ = path, source.package
    linecache.cache[path] = (len(source.text), None, source.text.splitlines(True), path)
    sys.path.append(str(source.imports))
    try:
        exec(compile(source.text, path, "exec"), vars(module))
    except Exception as error:
        raise _import_error(path, error) from None
    return module


def _import_error(place: str, error: Exception) -> ValueError:
    told = "".join(traceback.format_exception(error, limit=-1))
    return ValueError(f"{place} does not import:\n{told.rstrip()}")


def find(spec: str) -> Source:
    """The class is loaded once, to check it."""
    place, _, name = spec.rpartition(":")
    if not (place and name.isidentifier()):
        raise ValueError(
            f"unknown objective {spec!r}; valid: {', '.join(OBJECTIVES)}, "
            "FILE.py:CLASS or MODULE:CLASS"
        )
    if name.lower() in (*OBJECTIVES, *REFERENCES):
        raise ValueError(f"the name {name} is taken by one of our agents; rename the class")
    if place.lower().endswith(".py"):
        path = Path(place).expanduser().resolve()
        package, imports = "", path.parent
    else:
        sys.path.append(str(imports := Path.cwd()))
        try:
            module = importlib.util.find_spec(place) if place[0].isidentifier() else None
        except Exception as error:  # Its package is run.
            raise _import_error(place, error) from None
        if not (module and module.origin):
            raise ValueError(f"there is no module {place}; a file's name must end in .py")
        path, package = Path(module.origin), module.parent or ""
    source = Source(name, path, importlib.util.decode_source(path.read_bytes()), package, imports)
    source.load()
    return source


def resolve(specs: Iterable[str]) -> dict[str, Source | None]:
    """Each objective by the name of its rows. Ours have no source."""
    found: dict[str, Source | None] = {}
    for spec in specs:
        source = None if spec in OBJECTIVES else find(spec)
        name = source.name if source else spec
        # Names are also those of files, on disks that may ignore case.
        if any(other.lower() == name.lower() and found[other] != source for other in found):
            raise ValueError(f"two objectives are called {name}; rename one of the classes")
        found[name] = source
    return found


def objective_of(cell: Cell, worker: Worker) -> type[Objective]:
    return worker.own or (FULL_OBJECTIVES if cell.form == "full" else OBJECTIVES)[cell.objective]


def own_class(objective: str, source: Source | None) -> type[Objective] | None:
    """A worker's `own`. Like a user's, an objective of ours beyond the article has one form."""
    if source:
        return source.load()
    return None if objective in OBJECTIVE_NAMES else FULL_OBJECTIVES.get(objective)


def tuned_as(objective: str, own: type[Objective] | None) -> str:
    """Which of the article's objectives lends it its tuning on pixels."""
    if not own:
        return objective
    parents = (
        name
        for name in OBJECTIVE_NAMES
        if issubclass(own, (OBJECTIVES[name], FULL_OBJECTIVES[name]))
    )
    return own.tuned_as or next(parents, "dreamer" if own.decodes else "jepa")
