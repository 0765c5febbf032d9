"""What the experiments on pixels share: each runs in any world, beside that world's floors."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from wm_agents.agent import Agent
from wm_bench import worlds
from wm_bench.cell import Cell, Outcome, Worker
from wm_bench.given.user_objectives import tuned_as
from wm_bench.measures import evaluation, floors, probes
from wm_bench.pixels import own_training, training
from wm_bench.pixels.nuisances import Keywords, nuisance_of, recorded
from wm_bench.pixels.setups import Nested, Setup, Tuning
from wm_bench.pixels.tasks import World
from wm_bench.report import matrix, pixels
from wm_bench.report.section import Section
from wm_bench.runs.changes import Changes
from wm_bench.runs.experiment import Experiment
from wm_bench.runs.rows import Rows
from wm_bench.runs.stored_settings import as_json
from wm_envs.nuisance import KNOBS, is_built_in

FEWEST_SCENES = 32


@dataclass(frozen=True)
class Condition:
    keywords: Keywords
    changes: Nested = field(default_factory=dict)
    """To the model's tuning."""
    controls: Mapping[str, Keywords] = field(default_factory=dict)
    """By variant, the nuisances under which a model of the main rows is also tested."""

    def turned(self, setup: Setup) -> "Condition":
        """With the knobs that the settings give."""
        controls = {variant: setup.turned(own) for variant, own in self.controls.items()}
        return replace(self, keywords=setup.turned(self.keywords), controls=controls)


Conditions = Mapping[str, Condition]


@dataclass(frozen=True)
class Trial:
    """One model's cell, with its condition and its variant worked out."""

    cell: Cell
    world: World
    condition: Condition
    setup: Setup
    """It holds the one tuning that the model uses."""
    worker: Worker

    @property
    def tuning(self) -> Tuning:
        return next(iter(self.setup.tunings.values()))

    def train(self) -> training.Trained:
        world, setup, seed, worker = self.world, self.setup, self.cell.seed, self.worker
        keywords, (name,), watch = self.condition.keywords, setup.tunings, None
        if worker.show:
            size = self.tuning.data.size
            watch = probes.share_watcher(world, world.nuisance(keywords), size, seed, worker)
        trained = training.train(name, world, keywords, setup, seed, worker, watch)
        if worker.fit:
            probes.check_steady(trained.agent, world, seed)
        return trained

    def run(self, shown: bool = False) -> tuple[Outcome, Agent]:
        """Train and test. If `shown`, the outcome has maps and plans."""
        world, setup, keywords = self.world, self.setup, self.condition.keywords
        trained = self.train()
        agent, tests = trained.agent, (self.cell.seed, setup.tasks)
        judged = evaluation.evaluate(agent, world, keywords, *tests, setup.probe_scenes, shown)
        controls = {
            variant: evaluation.success(world.tasks.attempt(agent, other, *tests))
            for variant, other in self.condition.controls.items()
            if not self.cell.variant
        }
        metrics = judged.metrics | trained.metrics
        if self.worker.fit:  # Its model is of a kind that a checkpoint cannot describe.
            return Outcome(metrics, judged.per_task, None, judged.details, controls), agent
        details = {"losses": trained.curves.points()} | judged.details
        return Outcome(metrics, judged.per_task, agent.dumps(), details, controls), agent


def pixel_experiment(
    name: str,
    conditions: Conditions | Callable[[Any], Conditions],
    section: Callable[[Rows, World], Section] = matrix.section,
    measure: Callable[[Trial], Outcome] = lambda trial: trial.run()[0],
    presets: Callable[[World], Mapping[str, Setup]] = lambda world: world.recipes.usual,
    variants: Callable[[World], Mapping[str, Nested]] = lambda world: {},
    in_world: Callable[[World], Conditions] = lambda world: {},
    ceilings: bool = False,
    form: str = "",
    **fields: Any,
) -> Experiment:
    """The experiment in the default world. `fields` are further ones of `Experiment`.

    Args:
        conditions: by name, or what makes them from the settings.
        variants: those that run on request, each with its changes to a tuning. Under
            `joined` it may name a nuisance that is added to each condition's.
        in_world: further conditions, which depend on the world.
        ceilings: whether the world's run beside its floors.
    """

    def on(place: World | str) -> Experiment:
        world = worlds.find(place) if isinstance(place, str) else place
        tasks, changes, setups = world.tasks, variants(world), presets(world)
        local = in_world(world)

        def usual(setup: Setup) -> Conditions:
            return {**(conditions(setup) if callable(conditions) else conditions), **local}

        def names(setup: Setup) -> list[str]:
            setup.check_taken({name: own.keywords for name, own in usual(setup).items()})
            return [*usual(setup)]

        def controls(cell: Cell) -> list[str]:
            is_main = not cell.variant and cell.form != "reference" and cell.condition in local
            return [*local[cell.condition].controls] if is_main else []

        def ignored(condition: str) -> list[str]:
            own = local.get(condition, Condition({"nuisance": condition})).keywords
            taken = (
                nuisance_of(own).knobs if condition in local or is_built_in(condition) else KNOBS
            )
            return [name for name in KNOBS if name not in taken]

        def worked_out(cell: Cell, setup: Setup, tuning: str) -> tuple[Condition, Setup]:
            condition = usual(setup)[cell.condition]
            setup = setup.only(tuning).changed(condition.changes)
            if cell.variant:
                variant = {**changes[cell.variant]}
                if added := variant.pop("joined", ""):
                    condition = Condition({"nuisance": f"{condition.keywords['nuisance']}+{added}"})
                setup = setup.changed(variant)
            return condition.turned(setup), setup

        def run(cell: Cell, setup: Setup, worker: Worker) -> Outcome:
            if cell.form == "reference":
                given = cell.objective, cell.seed, setup.tasks, setup.planner_of()
                return evaluation.success(tasks.reference(*given))
            tuning, main = tuned_as(cell.objective, worker.own), replace(cell, variant="")
            if cell.variant in controls(main):
                trial = Trial(main, world, *worked_out(main, setup, tuning), worker)
                if worker.trained:
                    agent = Agent.loads(worker.trained, worker.kind).to(worker.device)
                else:  # It left no checkpoint, as a function does not.
                    agent = trial.train().agent
                tested = trial.condition.controls[cell.variant]
                return evaluation.success(tasks.attempt(agent, tested, cell.seed, setup.tasks))
            _check_heeded(cell, worker, usual(setup)[cell.condition].changes)
            _check_heeded(cell, worker, changes.get(cell.variant, {}))
            return measure(Trial(cell, world, *worked_out(cell, setup, tuning), worker))

        def used(cell: Cell, setup: Setup, tuning: str) -> dict[str, Any]:
            if cell.objective in tasks.floors:
                return {"tasks": setup.tasks}
            if cell.form == "reference":
                return {"tasks": setup.tasks, "planner": as_json(setup.planner_of())}
            if "under" in fields and cell.condition not in usual(setup):
                # It is of an earlier run in the folder, and stands whatever its nuisance was.
                plain = used(replace(cell, condition="grey"), setup, tuning)
                return {name: own for name, own in plain.items() if name != "nuisance"}
            condition, own = worked_out(cell, setup, tuning)
            tests = {"planner": own.planner, "tasks": own.tasks, "probe_scenes": own.probe_scenes}
            shown = recorded(condition.keywords)
            shown |= {name: recorded(condition.controls[name]) for name in controls(cell)}
            return as_json({"nuisance": shown, **vars(own.tunings[tuning]), **tests})

        return Experiment(
            name,
            world.env,
            names,
            setups,
            form or _form,
            run,
            partial(_section, section, world),
            references=(*tasks.floors, *tasks.ceilings) if ceilings else tasks.floors,
            floors=tasks.floors,
            on_request=[*changes],
            ignored=ignored,
            controls=controls,
            used=used,
            shrunk=_shrunk,
            world=world,
            on=on,
            **fields,
        )

    return on(worlds.DEFAULT)


def _check_heeded(cell: Cell, worker: Worker, changes: Nested) -> None:
    """A row must not bear the name of a change that its objective takes no notice of."""
    if not worker.own:
        return
    for path in Changes.of(changes).values:
        if own_training.ignores(worker.own, path):
            raise ValueError(
                f"{cell.variant or cell.condition} sets {path}, which has no bearing on "
                f"{cell.objective}, as that has its own {'training' if worker.fit else 'networks'}"
            )


def _form(objective: str, setup: Setup) -> str:
    return "full" if setup.tunings[objective].full or objective == "jepa" else "simplified"


def _shrunk(setup: Setup, share: float) -> Setup:
    fewer = setup.each(lambda own: own.but(data={"episodes": math.ceil(share * own.data.episodes)}))
    scenes = max(round(share * setup.probe_scenes), FEWEST_SCENES)
    return replace(fewer, tasks=math.ceil(share * setup.tasks), probe_scenes=scenes)


def _section(section: Callable[[Rows, World], Section], world: World, rows: Rows) -> Section:
    """Its headline owns up to a high floor."""
    own = section(rows, world)
    warning = floors.warning(pixels.chance(rows), world.title)
    return replace(own, headline=f"{own.headline} {warning}".strip())
