"""What a run is asked for, and the cells that this makes in a folder."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

from wm_bench.cell import Cell
from wm_bench.given import helpers
from wm_bench.given.user_objectives import Own, tuned_as
from wm_bench.pixels.own_training import ignores
from wm_bench.runs.changes import Changes
from wm_bench.runs.experiment import Experiment
from wm_bench.runs.jobs import Order
from wm_bench.runs.manifest import Manifest
from wm_bench.runs.stored_settings import as_json, describe, differences
from wm_envs import checks, user_code

FORMS = ("linear", "simplified", "full")
LONGEST_NAME = 220
"""Of a cell, in bytes. A file's name may have 255."""


@dataclass(frozen=True)
class RunRequest:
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
            sets_networks = not experiment.world or ".latent" in experiment.overrides
            for name, own in self.owns.items():
                if sets_networks and ignores(own.kind, "networks.latent"):
                    raise ValueError(
                        f"{experiment.name} trains networks of its own, and {name} cannot take "
                        f"them, as it is {'a function' if own.is_function else 'pretrained'}; "
                        "try gauntlet"
                    )
        variants = dict.fromkeys(name for own in self.experiments for name in own.variants())
        for variant in self.variants:
            checks.choice("variant", variant, variants)
        if both := self.changes.values.keys() & self.sweep[0].values:
            raise ValueError(f"{min(both)} is given to both --set and --sweep")

    @property
    def owns(self) -> dict[str, Own]:
        return {name: own for name, own in self.objectives.items() if own}

    @property
    def functions(self) -> list[str]:
        return [name for name, own in self.owns.items() if own.is_function]

    def tuning_of(self, objective: str) -> str:
        return tuned_as(objective, own.kind if (own := self.owns.get(objective)) else None)

    def tunings(self, experiment: Experiment) -> list[str]:
        """Those that it uses there."""
        return [*map(self.tuning_of, self.objectives or experiment.objectives)]

    def orders(self, manifest: Manifest) -> dict[Cell, Order]:
        """Every cell and what it needs. All is entered in `manifest`, or refused."""
        changes, orders = self.changes.without(self.owns), dict[Cell, Order]()
        with helpers.recorded() as read:
            digests = {name: own.version() for name, own in self.owns.items()}
            for each in self.experiments:
                settings = manifest.admit(each, self.preset, changes, self.tunings(each))
                manifest.pin(each, digests, self._own_settings())
                usual = replace(Order.of(each, settings), helpers=read)
                orders |= (own := self._orders_of(each, usual, manifest))
                manifest.ask_for(each, own)
                manifest.check_cells(each)
        self._check([*orders])
        manifest.check_folder()
        return orders

    def caveats(self, manifest: Manifest) -> Iterator[str]:
        """A sentence for each way in which the run departs from the settings asked for."""
        for name, own in self.owns.items():
            if unheeded := [path for path in self.changes.values if ignores(own.kind, path)]:
                yield f"--set {', '.join(unheeded)} has no bearing on {name}"
        for experiment in self.experiments:
            used, entry = self.tunings(experiment), manifest.entries[experiment.part]
            fresh = self.changes.without(self.owns).apply(experiment.presets[self.preset])
            kept = {name: entry["own_settings"][name] for name in self.owns}
            if found := differences(
                as_json(manifest.settings(experiment), used) | kept,
                as_json(fresh, used) | self._own_settings(),
            ):
                yield (
                    f"{experiment.part} goes on with the settings in {manifest.path} "
                    f"({describe(found, 'there', 'in the preset', len(found))})"
                )

    def _own_settings(self) -> dict[str, dict[str, Any]]:
        return {name: self.changes.of_objective(own) for name, own in self.owns.items()}

    def _check(self, cells: Sequence[Cell]) -> None:
        kinds = {"form": self.forms, "variant": self.variants}
        asked = [f"the {kind} {' or '.join(names)}" for kind, names in kinds.items() if names]
        if asked and all(cell.form == "reference" for cell in cells):
            parts = ", ".join(own.part for own in self.experiments)
            raise ValueError(f"no model of {parts} has {' and '.join(asked)}")
        swept = {word.partition("=")[0] for cell in cells for word in cell.swept.split()}
        if unused := self.sweep[0].values.keys() - swept:
            raise ValueError(f"--sweep names {min(unused)}, which no model of this run uses")
        if len((name := max((cell.name for cell in cells), key=len)).encode()) > LONGEST_NAME:
            raise ValueError(f"{name} is too long for a file's name; sweep fewer settings at once")

    def _orders_of(
        self, experiment: Experiment, usual: Order, manifest: Manifest
    ) -> dict[Cell, Order]:
        given = manifest.entries[experiment.part].get("own_settings", {})
        ignored = cache(lambda condition: (*experiment.ignored(condition),))

        @cache
        def swept(objective: str, is_reference: bool, ignored: tuple[str, ...]) -> dict[str, Order]:
            # The floors and oracles beside the models are run once.
            sweep = [Changes()] if is_reference and experiment.objectives else self.sweep
            sweep = [own.without(ignored) for own in sweep]
            return dict(self._swept(experiment, usual, objective, own, given) for own in sweep)

        def sweep_of(cell: Cell) -> dict[str, Order]:
            return swept(cell.objective, cell.form == "reference", ignored(cell.condition))

        @cache
        def stamped(kind: Cell) -> Order:
            order = sweep_of(kind)[kind.swept]
            stamp = manifest.stamp(experiment, order.settings, kind, self.tuning_of(kind.objective))
            return replace(order, stamp=stamp, controls=experiment.controls(kind.unswept))

        orders = {}
        asked = self.seeds, [*self.objectives], usual.settings, self.variants
        for cell in experiment.cells(*asked):
            if (own := self.owns.get(cell.objective)) and not own.is_ours:
                cell = replace(cell, form="full")  # Its name may be that of one of ours.
            if cell.form in (*(self.forms or FORMS), "reference"):
                for each in map(cell.joined, sweep_of(cell)):
                    orders[each] = stamped(replace(each, seed=0))
        return orders

    def _swept(
        self,
        experiment: Experiment,
        usual: Order,
        objective: str,
        swept: Changes,
        own_settings: Mapping[str, dict[str, Any]],
    ) -> tuple[str, Order]:
        """With the variant's name: those of the swept values that bear on this objective."""
        swept.without(self.owns).apply(usual.settings)  # A misspelt name is not merely unused.
        swept = swept.without(self.owns.keys() - {objective}).for_tuning(self.tuning_of(objective))
        if own := self.owns.get(objective):
            swept = Changes({p: v for p, v in swept.values.items() if not ignores(own.kind, p)})
        settings = swept.without(self.owns).apply(usual.settings)
        for path in swept.values:
            if path.endswith((*experiment.overrides,)):
                raise ValueError(
                    f"--sweep names {path}, which the conditions of {experiment.name} set"
                )
        if experiment.conditions_of(settings) != experiment.conditions_of(usual.settings):
            raise ValueError(
                f"--sweep cannot change the conditions of {experiment.name}, as "
                f"{' '.join(swept.words())} would; give that to --set"
            )
        code = None
        if own:
            code = user_code.dumps((own.kind, own_settings[objective] | swept.of_objective(own)))
        return " ".join(swept.words()), replace(usual, settings=settings, objective=code)
