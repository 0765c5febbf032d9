"""What the experiments on pixels share: each runs in any world, beside that world's floors."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from wm_agents.agent import Agent
from wm_bench import worlds
from wm_bench.pixels import evaluation, training
from wm_bench.pixels.settings import Law, Setup
from wm_bench.pixels.tasks import GoalTasks
from wm_bench.pixels.world import PixelWorld
from wm_bench.report.section import Section
from wm_bench.runs.cell import Cell, Outcome, Worker
from wm_bench.runs.experiment import Experiment
from wm_bench.runs.rows import Rows
from wm_bench.user_objectives import tuned_as


@dataclass(frozen=True)
class Trial:
    """One model's cell, with its condition and its variant worked out."""

    cell: Cell
    world: PixelWorld
    law: Law
    setup: Setup
    worker: Worker

    @property
    def tuned_as(self) -> str:
        return tuned_as(self.cell.objective, self.worker.own)

    def run(self) -> tuple[Outcome, Agent, GoalTasks]:
        """Train and test under the cell's patch."""
        world, law, setup, seed = self.world, self.law, self.setup, self.cell.seed
        patch, windows = evaluation.patch_of(law), setup.data_of(self.tuned_as)
        data = world.data(patch, windows, seed, self.worker.device)
        origin = {"world": world.name, "patch": dict(law)}
        trained = training.train(self.tuned_as, data, setup, seed, self.worker, **origin)
        agent = trained.agent
        tasks = evaluation.attempt(agent, world, law, seed, setup.tasks)
        judged = evaluation.judge(agent, world, law, seed, tasks, setup.probe_scenes)
        metrics, details = judged.metrics | trained.metrics, {"losses": trained.curves.points()}
        return Outcome(metrics, judged.per_task, agent.dumps(), details), agent, tasks

    def control(self, agent: Agent, law: Law) -> Outcome:
        """The same agent on the same tasks, under another patch."""
        tasks = evaluation.attempt(agent, self.world, law, self.cell.seed, self.setup.tasks)
        return evaluation.success(self.world, tasks)


def pixel_experiment(
    name: str,
    presets: Callable[[PixelWorld], Mapping[str, Setup]],
    section: Callable[[Rows, PixelWorld], Section],
    measure: Callable[[Trial], Outcome] = lambda trial: trial.run()[0],
    laws: Callable[[Any], Mapping[str, Law]] = lambda setup: setup.conditions,
    references: tuple[str, ...] = (),
    **fields: Any,
) -> Experiment:
    """The experiment in the default world. `laws` gives its conditions from its settings."""

    @cache
    def on(world_name: str) -> Experiment:
        world = worlds.find(world_name)

        def run(cell: Cell, setup: Setup, worker: Worker) -> Outcome:
            setup.check_blocks()
            if cell.form == "reference":
                given = cell.seed, setup.tasks, setup.planner
                return evaluation.reference(cell.objective, world, *given)
            varied = setup.varied(cell.variant, tuned_as(cell.objective, worker.own))
            return measure(Trial(cell, world, laws(setup)[cell.condition], varied, worker))

        return Experiment(
            name,
            world.env,
            lambda setup: [*laws(setup)],
            presets(world),
            lambda objective, setup: "full" if setup.full or objective == "jepa" else "simplified",
            run,
            lambda rows: _disclosed(section(rows, world), rows),
            references=(*world.floors, *references),
            floors=world.floors,
            world=world.name,
            on=on,
            **fields,
        )

    return on(worlds.DEFAULT)


def _disclosed(section: Section, rows: Rows) -> Section:
    """A blind start favours the result, so the headline owns up to one in the main rows."""
    setup: Setup = rows.settings
    # Another objective borrows one of the tunings.
    names = {name if name in setup.tunings else "jepa" for name in rows.objectives()}
    if not (blind := max((setup.training_of(name).blind for name in names), default=0)):
        return section
    note = f"This run has a blind start: no actions for the first {blind:.0%} of training."
    return replace(section, headline=f"{section.headline} {note}")


def defining(presets: Mapping[str, Setup], **fields: Any) -> dict[str, Setup]:
    """Presets with an experiment's `conditions` and `variants`, so that run.json records them."""
    return {name: replace(setup, **fields) for name, setup in presets.items()}
