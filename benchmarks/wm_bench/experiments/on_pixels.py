"""What the experiments on pixels share: each runs in any world, beside that world's floors."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from wm_agents.agent import Agent
from wm_bench import worlds
from wm_bench.given.user_objectives import tuned_as
from wm_bench.measures import evaluation, floors
from wm_bench.pixels import training
from wm_bench.pixels.drawn import DrawnWorld
from wm_bench.pixels.settings import Law, Setup
from wm_bench.pixels.world import Attempts, PixelWorld, WorldFacts
from wm_bench.report.section import Section
from wm_bench.runs.cell import Cell, Outcome, Worker
from wm_bench.runs.experiment import Experiment
from wm_bench.runs.rows import Rows

FEWEST_SCENES = 32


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

    def run(self) -> tuple[Outcome, Agent, Attempts]:
        """Train and test under the cell's patch."""
        world, law, setup, seed = self.world, self.law, self.setup, self.cell.seed
        patch, windows = evaluation.patch_of(law), setup.data_of(self.tuned_as)
        data = world.data(patch, windows, seed, self.worker.device)
        trained = training.train(self.tuned_as, data, setup, seed, self.worker, world, law)
        agent = trained.agent
        attempts = world.attempt(agent, law, seed, setup.tasks)
        judged = evaluation.judge(agent, world, law, seed, attempts, setup.probe_scenes)
        metrics, details = judged.metrics | trained.metrics, {"losses": trained.curves.points()}
        return Outcome(metrics, judged.per_task, agent.dumps(), details), agent, attempts

    def control(self, agent: Agent, law: Law) -> Outcome:
        """The same agent on the same tasks, under another patch."""
        return evaluation.success(self.world.attempt(agent, law, self.cell.seed, self.setup.tasks))


def pixel_experiment(
    name: str,
    presets: Callable[[WorldFacts], Mapping[str, Setup]],
    section: Callable[[Rows, WorldFacts], Section],
    measure: Callable[[Trial], Outcome] = lambda trial: trial.run()[0],
    laws: Callable[[Any], Mapping[str, Law]] = lambda setup: setup.conditions,
    references: tuple[str, ...] = (),
    form: str = "",
    **fields: Any,
) -> Experiment:
    """The experiment in the default world. `laws` gives its conditions from its settings.

    `references` run beside the floors, in the worlds that have our dynamics.
    """

    def on(place: WorldFacts | str) -> Experiment:
        world = worlds.find(place) if isinstance(place, str) else place

        def run(cell: Cell, setup: Setup, worker: Worker) -> Outcome:
            assert isinstance(world, PixelWorld)
            law = laws(setup)[cell.condition]
            if cell.form == "reference":
                given = cell.seed, setup.tasks, setup.planner
                return evaluation.success(world.under(law).reference(cell.objective, *given))
            varied = setup.varied(cell.variant, tuned_as(cell.objective, worker.own))
            return measure(Trial(cell, world.under(law), law, varied, worker))

        return Experiment(
            name,
            world.env,
            lambda setup: [*laws(setup)],
            presets(world),
            form or _form,
            run,
            lambda rows: _disclosed(section(rows, world), rows, world),
            references=(*world.floors, *references * isinstance(world, DrawnWorld)),
            floors=world.floors,
            shrunk=_shrunk,
            world=world,
            on=on,
            **fields,
        )

    return on(worlds.DEFAULT)


def _form(objective: str, setup: Setup) -> str:
    return "full" if setup.full or objective == "jepa" else "simplified"


def _shrunk(setup: Setup, share: float) -> Setup:
    episodes, tasks = (math.ceil(share * count) for count in (setup.data.episodes, setup.tasks))
    scenes = max(round(share * setup.probe_scenes), FEWEST_SCENES)
    data = replace(setup.data, episodes=episodes)
    return replace(setup, data=data, tasks=tasks, probe_scenes=scenes)


def _disclosed(section: Section, rows: Rows, world: WorldFacts) -> Section:
    """The headline owns up to a high floor, and to a blind start, which favours the result."""
    setup: Setup = rows.settings
    # Older cells have no metric for it.
    tuned = [setup.training_of(name).blind for name in rows.objectives() if name in setup.tunings]
    blind = max(
        [setup.training.blind * (not tuned), *tuned, *rows.where(variant="").values("blind")]
    )
    note = f"This run has a blind start: no actions for the first {blind:.0%} of training."
    notes = [section.headline, floors.warning(floors.levels(rows), world.title), note * (blind > 0)]
    return replace(section, headline=" ".join(filter(None, notes)))


def defining(presets: Mapping[str, Setup], **fields: Any) -> dict[str, Setup]:
    """Presets with an experiment's `conditions` and `variants`, so that run.json records them."""
    return {name: replace(setup, **fields) for name, setup in presets.items()}
