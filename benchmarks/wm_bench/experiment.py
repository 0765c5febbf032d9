"""What an experiment consists of."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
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
    conditions: Sequence[str]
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

    def cells(self, seeds: range, objectives: Sequence[str] = ()) -> list[Cell]:
        if objectives and not self.objectives:
            raise ValueError(f"{self.name} trains no world model, so it takes no --objectives")
        forms = {objective: self.form(objective) for objective in objectives or self.objectives}
        forms |= dict.fromkeys(self.references, "reference")
        return [
            Cell(self.name, self.env, condition, objective, form, "", seed)
            for seed in seeds
            for condition in self.conditions
            for objective, form in forms.items()
        ]
