"""A whole run, from the names of experiments to a folder with rows and a report."""

import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from wm_bench import worlds
from wm_bench.experiments import EXPERIMENTS
from wm_bench.report.page import write_report
from wm_bench.runs.cell import SNAPSHOT_SECONDS, Cell
from wm_bench.runs.experiment import Experiment
from wm_bench.runs.manifest import Manifest
from wm_bench.runs.pools import Pool
from wm_bench.runs.runner import run_cells
from wm_bench.runs.store import Store
from wm_bench.runs.stored_settings import describe, differences, recorded
from wm_bench.user_objectives import Source, own_class, tuned_as
from wm_envs import checks

FORMS = ("linear", "simplified", "full")


def choose(names: Sequence[str], world_names: Sequence[str] = ()) -> list[Experiment]:
    """Those experiments, with each one on pixels once for each world."""
    if not names:
        raise ValueError(f"name an experiment: {', '.join(EXPERIMENTS)}")
    named = [EXPERIMENTS[checks.choice("experiment", name, EXPERIMENTS)] for name in names]
    if world_names and not any(experiment.on for experiment in named):
        able = ", ".join(name for name, experiment in EXPERIMENTS.items() if experiment.on)
        raise ValueError(f"--world is for the experiments on pixels: {able}")
    places = world_names or [worlds.DEFAULT]
    chosen = [each for own in named for each in (map(own.on, places) if own.on else [own])]
    return [*{experiment.part: experiment for experiment in chosen}.values()]


@dataclass(frozen=True)
class Run:
    """What is asked for."""

    experiments: Sequence[Experiment]
    preset: str
    seeds: range
    objectives: Mapping[str, Source | None]
    """Empty for each experiment's own."""
    forms: Sequence[str] = ()
    variants: Sequence[str] = ()
    change: Callable[[Any], Any] = lambda settings: settings
    """Makes the user's changes to an experiment's settings."""
    changes: Sequence[str] = ()
    """Those in words, for the folder."""

    def plan(self, manifest: Manifest) -> tuple[dict[str, Any], list[Cell]]:
        """Each part's settings, and all the cells. It writes nothing."""
        for form in self.forms:
            checks.choice("form", form, FORMS)
        settings, cells, variants = {}, [], []
        for experiment in self.experiments:
            checks.choice("preset", self.preset, experiment.presets)
            settings[experiment.part] = own = manifest.start(experiment, self.preset, self.change)
            variants += experiment.variants(own)
            cells += experiment.cells(self.seeds, [*self.objectives], own, self.variants)
        for variant in self.variants:
            checks.choice("variant", variant, dict.fromkeys(variants))
        cells = [cell for cell in cells if cell.form in (*(self.forms or FORMS), "reference")]
        asked = [f"the form {' or '.join(self.forms)}"] * bool(self.forms)
        asked += [f"the variant {' or '.join(self.variants)}"] * bool(self.variants)
        if asked and all(cell.form == "reference" for cell in cells):
            names = ", ".join(settings)
            raise ValueError(f"no model of {names} has {' and '.join(asked)}")
        return settings, cells

    def start(
        self,
        store: Store,
        device: torch.device,
        pool: Pool | int,
        snapshot_seconds: float = SNAPSHOT_SECONDS,
    ) -> tuple[list[Cell], list[Cell]]:
        """Run what the folder lacks, and report. Returns all the cells, and those that failed."""
        with store.locked():
            settings, cells = self.plan(manifest := Manifest(store, new=True))
            self._enter(manifest, settings)
            try:
                failed = run_cells(
                    cells, settings, store, device, pool, self.objectives, snapshot_seconds
                )
            finally:
                store.write_csv()
            write_report([store], store.folder / "report.html")
        return cells, failed

    def _enter(self, manifest: Manifest, settings: Mapping[str, Any]) -> None:
        sources = {name: source for name, source in self.objectives.items() if source}
        digests = {name: source.version() for name, source in sources.items()}
        tunings = [tuned_as(name, own_class(name, own)) for name, own in self.objectives.items()]
        label = " ".join([self.preset, *self.changes])
        for experiment in self.experiments:
            own, used = settings[experiment.part], tunings or experiment.objectives
            manifest.admit(experiment, label, own, used)
            manifest.pin(experiment, digests)
            fresh = self.change(experiment.presets[self.preset])
            if found := differences(recorded(own, own, used), recorded(fresh, fresh, used)):
                print(
                    f"{experiment.part} goes on with the settings in {manifest.path} "
                    f"({describe(found, 'there', 'in the preset', len(found))})",
                    file=sys.stderr,
                )
        manifest.write(first=[*settings])
