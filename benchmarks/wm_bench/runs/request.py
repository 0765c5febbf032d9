"""What a run is asked for, and the cells that this makes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from wm_bench import worlds
from wm_bench.experiments import EXPERIMENTS
from wm_bench.given import user_code
from wm_bench.given.user_objectives import Own, tuned_as
from wm_bench.pixels.world import PixelWorld
from wm_bench.runs.cell import Cell
from wm_bench.runs.changes import Changes
from wm_bench.runs.experiment import Experiment
from wm_bench.runs.jobs import Order
from wm_envs import checks

FORMS = ("linear", "simplified", "full")
LONGEST_NAME = 220
"""Of a cell, in bytes. A file's name may have 255."""


def choose(names: Sequence[str], places: Sequence[PixelWorld] = ()) -> list[Experiment]:
    """Those experiments, with each one on pixels once for each world."""
    if not names:
        raise ValueError(f"name an experiment: {', '.join(EXPERIMENTS)}")
    named = [EXPERIMENTS[checks.choice("experiment", name, EXPERIMENTS)] for name in names]
    if places and not any(experiment.on for experiment in named):
        able = ", ".join(name for name, experiment in EXPERIMENTS.items() if experiment.on)
        raise ValueError(f"--world is for the experiments on pixels: {able}")
    chosen: dict[str, Experiment] = {}
    for each in (each for own in named for each in own.in_worlds(places)):
        if chosen.setdefault(each.part.lower(), each).world is not each.world:
            raise ValueError(f"two worlds are called {each.env}; rename one of them")
    return [*chosen.values()]


@dataclass(frozen=True)
class Request:
    experiments: Sequence[Experiment]
    preset: str
    seeds: range
    objectives: Mapping[str, Own | None]
    """Empty for each experiment's own."""
    forms: Sequence[str] = ()
    variants: Sequence[str] = ()
    changes: Changes = field(default_factory=Changes)
    sweep: Sequence[Changes] = (Changes(),)

    def __post_init__(self) -> None:
        for form in self.forms:
            checks.choice("form", form, FORMS)
        for experiment in self.experiments:
            checks.choice("preset", self.preset, experiment.presets)
        if both := self.changes.values.keys() & self.sweep[0].values:
            raise ValueError(f"{min(both)} is given to both --set and --sweep")

    @property
    def owns(self) -> dict[str, Own]:
        return {name: own for name, own in self.objectives.items() if own}

    def change(self, settings: Any) -> Any:
        """An experiment's settings, after `changes`."""
        return self.changes.without(self.owns).apply(settings)

    def tuning_of(self, objective: str) -> str:
        return tuned_as(objective, own.kind if (own := self.owns.get(objective)) else None)

    def orders(self, settings: Mapping[str, Any]) -> dict[Cell, Order]:
        """Every cell and what it needs, given each part's settings."""
        orders, variants = dict[Cell, Order](), []
        for experiment in self.experiments:
            variants += experiment.variants(settings[experiment.part])
            orders |= self._orders_of(experiment, settings[experiment.part])
        for variant in self.variants:
            checks.choice("variant", variant, dict.fromkeys(variants))
        asked = [f"the form {' or '.join(self.forms)}"] * bool(self.forms)
        asked += [f"the variant {' or '.join(self.variants)}"] * bool(self.variants)
        if asked and all(cell.form == "reference" for cell in orders):
            raise ValueError(f"no model of {', '.join(settings)} has {' and '.join(asked)}")
        swept = {word.partition("=")[0] for cell in orders for word in cell.swept.split()}
        if unused := self.sweep[0].values.keys() - swept:
            raise ValueError(f"--sweep names {min(unused)}, which no model of this run uses")
        if len((name := max((cell.name for cell in orders), key=len)).encode()) > LONGEST_NAME:
            raise ValueError(f"{name} is too long for a file's name; sweep fewer settings at once")
        return orders

    def _orders_of(self, experiment: Experiment, settings: Any) -> dict[Cell, Order]:
        world = None if worlds.is_ours(experiment.world) else user_code.dumps(experiment.world)
        made: dict[str, dict[str, Order]] = {}
        orders = {}
        for cell in experiment.cells(self.seeds, [*self.objectives], settings, self.variants):
            if (given := self.owns.get(cell.objective)) and not given.is_ours:
                cell = replace(cell, form="full")  # Its name may be that of one of ours.
            if cell.form not in (*(self.forms or FORMS), "reference"):
                continue
            if cell.objective not in made:
                # The floors and oracles beside the models are run once.
                beside = cell.form == "reference" and bool(experiment.objectives)
                sweep = [Changes()] if beside else self.sweep
                each = (self._order(experiment, settings, cell.objective, own) for own in sweep)
                made[cell.objective] = {name: replace(own, world=world) for name, own in each}
            for swept, order in made[cell.objective].items():
                orders[cell.joined(swept)] = order
        return orders

    def _order(
        self, experiment: Experiment, settings: Any, objective: str, swept: Changes
    ) -> tuple[str, Order]:
        """With the variant's name: those of the swept values that bear on this objective."""
        swept.without(self.owns).apply(settings)  # A misspelt name is not merely unused.
        swept = swept.without(self.owns.keys() - {objective})
        tuning = f"tunings.{self.tuning_of(objective)}."
        swept = Changes(
            {
                path: value
                for path, value in swept.values.items()
                if path.startswith(tuning) or not path.startswith("tunings.")
            }
        )
        own_settings = swept.without(self.owns).apply(settings)
        for path in swept.values:
            if path.endswith((*experiment.overrides,)):
                raise ValueError(
                    f"--sweep names {path}, which the conditions of {experiment.name} set"
                )
        if experiment.conditions_of(own_settings) != experiment.conditions_of(settings):
            raise ValueError(
                f"--sweep cannot change the conditions of {experiment.name}, as "
                f"{' '.join(swept.words())} would; give that to --set"
            )
        code = None
        if own := self.owns.get(objective):
            code = user_code.dumps((own.kind, (self.changes | swept).of_objective(own)))
        return " ".join(swept.words()), Order(own_settings, code)
