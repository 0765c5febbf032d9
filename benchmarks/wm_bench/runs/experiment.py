"""What an experiment consists of."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from wm_agents.objectives import OBJECTIVES
from wm_agents.theory import OBJECTIVE_NAMES
from wm_bench.cell import Cell, Outcome, Worker, part_name
from wm_bench.pixels.tasks import World
from wm_bench.runs.rows import Rows
from wm_bench.runs.stored_settings import as_json

MAIN = "main"
"""What `--variants` calls the rows that have no variant."""


@dataclass(frozen=True)
class Experiment:
    """A sweep over conditions and objectives, how one cell of it runs, and how it is shown."""

    name: str
    env: str
    conditions: Sequence[str] | Callable[[Any], Sequence[str]]
    """Their names, or what makes those from the settings."""
    presets: Mapping[str, Any]
    """The settings, a frozen dataclass, for each preset."""
    form: str | Callable[[str, Any], str]
    """The form in which the article's objectives train, or what finds that from the settings."""
    run: Callable[[Cell, Any, Worker], Outcome]
    section: Callable[[Rows], Any]
    """Gives its `Section` of the report."""
    objectives: Sequence[str] = OBJECTIVE_NAMES
    """Those that run unless others are asked for."""
    references: Sequence[str] = ()
    """Agents that learn no world model. They always run."""
    floors: Sequence[str] = ()
    """Those of them that take no time, and so never keep a folder to its settings."""
    further: Mapping[str, Sequence[tuple[str, str]]] = field(default_factory=dict)
    """The other (form, variant) pairs in which an objective is trained."""
    on_request: Sequence[str] = ()
    """The variants that run only if they are named."""
    under: "Callable[[Sequence[Any]], Experiment] | None" = None
    """If it takes `--nuisances`, the same experiment under those."""
    ignored: Callable[[str], Sequence[str]] = lambda condition: ()
    """The settings that have no bearing on a condition, and so are not swept there."""
    controls: Callable[[Cell], Sequence[str]] = lambda cell: ()
    """Those of a cell's controls that a later run may ask for. They then run on its checkpoint."""
    run_conditions: Callable[[Cell, Any, Worker], Mapping[str, Outcome]] | None = None
    """Runs a cell under every condition at once, where that costs little more than one."""
    wanted: Callable[[Cell, Any], bool] = lambda cell, settings: True
    """Which of all the combinations run."""
    used: Callable[[Cell, Any, str], dict[str, Any]] = lambda cell, settings, _: as_json(settings)
    """As JSON, what a cell uses of the settings, given the name of its objective's tuning."""
    shrunk: Callable[[Any, float], Any] | None = None
    """For a dry run: settings under which all but our trainer takes that share of its time."""
    overrides: Sequence[str] = ()
    """How the paths end of the settings that its conditions replace."""
    world: World | None = None
    """If it is on pixels."""
    on: "Callable[[World | str], Experiment] | None" = None
    """If it can be, the same experiment in a world, or in ours of that name."""

    @property
    def part(self) -> str:
        return part_name(self.name, self.env)

    def in_worlds(self, places: Sequence[World]) -> "list[Experiment]":
        """If it also runs on modes, that comes first."""
        if not (self.on and places):
            return [self]
        there = [*map(self.on, places)]
        return there if self.world else [self, *there]

    def conditions_of(self, settings: Any) -> Sequence[str]:
        return self.conditions(settings) if callable(self.conditions) else self.conditions

    def variants(self) -> list[str]:
        """All that `cells` can be asked for."""
        further = [variant for kinds in self.further.values() for _, variant in kinds if variant]
        return [MAIN, *further, *self.on_request]

    def cells(
        self, seeds: range, objectives: Sequence[str], settings: Any, variants: Sequence[str] = ()
    ) -> list[Cell]:
        if objectives and not self.objectives:
            raise ValueError(f"{self.name} trains no world model, so it takes no --objectives")
        requested = [name for name in self.on_request if name in variants]
        agents = []
        for objective in dict.fromkeys(objectives or self.objectives):
            form = self.form_of(objective, settings)
            kinds = [(form, name) for name in ("", *requested)] + [*self.further.get(objective, ())]
            agents += [
                (objective, *kind)
                for kind in kinds
                if not variants or (kind[1] or MAIN) in variants
            ]
        agents += [(name, "reference", "") for name in self.references]
        conditions = self.conditions_of(settings)
        cells = (
            Cell(self.name, self.env, condition, *agent, seed)
            for seed in seeds
            for condition in conditions
            for agent in agents
        )
        return [cell for cell in cells if self.wanted(cell, settings)]

    def form_of(self, objective: str, settings: Any) -> str:
        """Our others have only a simplified form. A user's is trained as it is written."""
        if objective not in OBJECTIVE_NAMES:
            return "simplified" if objective in OBJECTIVES else "full"
        return self.form if isinstance(self.form, str) else self.form(objective, settings)
