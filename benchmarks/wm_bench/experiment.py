"""What an experiment consists of."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from wm_agents.theory import OBJECTIVE_NAMES
from wm_bench.cell import Cell, Outcome, Worker
from wm_bench.report.section import Section
from wm_bench.rows import Rows


@dataclass(frozen=True)
class Experiment:
    """A sweep over conditions and objectives, how one cell of it runs, and how it is shown."""

    name: str
    env: str
    conditions: Sequence[str] | Callable[[Any], Sequence[str]]
    """Their names, or what makes those from the settings."""
    presets: Mapping[str, Any]
    """The settings, a frozen dataclass, for each preset."""
    form: Callable[[str], str]
    """The form in which an objective is trained."""
    run: Callable[[Cell, Any, Worker], Outcome]
    section: Callable[[Rows], Section]
    objectives: Sequence[str] = OBJECTIVE_NAMES
    """Those that run unless others are asked for."""
    references: Sequence[str] = ()
    """Agents that learn no world model. They always run."""
    further: Mapping[str, Sequence[tuple[str, str]]] = field(default_factory=dict)
    """The other (form, variant) pairs in which an objective is trained."""
    run_conditions: Callable[[Cell, Any, Worker], Mapping[str, Outcome]] | None = None
    """Runs a cell under every condition at once, where that costs little more than one."""
    earlier: "Experiment | None" = None
    """What an earlier release ran under this name. Its folders go on as they began."""
    wanted: Callable[[Cell], bool] = lambda cell: True
    """Which of all the combinations run."""

    def cells(
        self, seeds: range, objectives: Sequence[str] = (), settings: Any = None
    ) -> list[Cell]:
        """`settings` are by default those of the preset `laptop`. A user's objective is `full`."""
        if objectives and not self.objectives:
            raise ValueError(f"{self.name} trains no world model, so it takes no --objectives")
        agents = [
            (objective, *kind)
            for objective in dict.fromkeys(objectives or self.objectives)
            for kind in [
                (self.form(objective) if objective in OBJECTIVE_NAMES else "full", ""),
                *self.further.get(objective, ()),
            ]
        ]
        agents += [(name, "reference", "") for name in self.references]
        conditions = self.conditions
        if callable(conditions):
            conditions = conditions(settings or self.presets["laptop"])
        cells = (
            Cell(self.name, self.env, condition, *agent, seed)
            for seed in seeds
            for condition in conditions
            for agent in agents
        )
        return [cell for cell in cells if self.wanted(cell)]
