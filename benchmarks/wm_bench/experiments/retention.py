"""From a flickering patch to a stable one: how predictable must it be, to be kept?"""

from dataclasses import dataclass, replace

from wm_bench.experiments.on_pixels import Trial, pixel_experiment
from wm_bench.pixels.settings import Law, Setup
from wm_bench.pixels.world import WorldFacts
from wm_bench.report import pixels, sweep
from wm_bench.report.section import LABELS, Section, listed
from wm_bench.runs.cell import Outcome
from wm_bench.runs.rows import Rows
from wm_envs import checks

PREFIX, MATCHED = "retention-", "-matched"
CONTROL = "fresh-goal"


@dataclass(frozen=True)
class RetentionSettings(Setup):
    retentions: tuple[float, ...] = (0, 0.9, 0.99, 0.997, 0.999, 1)
    """The chances that the colour is kept from one frame that the model sees to the next."""
    matched: bool = False
    """Whether the goal image has the patch of the frame beside it, or else a fresh one."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.retentions:
            raise ValueError("retentions must hold at least one value")
        for retention in self.retentions:
            checks.number("a retention", retention, 0, 1)


def presets(world: WorldFacts) -> dict[str, RetentionSettings]:
    usual = world.presets("nuisance")
    return {name: RetentionSettings(**vars(own), matched=True) for name, own in usual.items()}


def laws(setup: RetentionSettings) -> dict[str, Law]:
    goal = "current" if setup.matched else "fresh"
    shared = {"nuisance": "unpredictable", "hold": setup.data.block, "goal_colour": goal}
    return {
        f"{PREFIX}{value:.12g}{MATCHED * setup.matched}": shared | {"retention": float(value)}
        for value in sorted({*setup.retentions})
    }


def measure(trial: Trial) -> Outcome:
    outcome, agent, _ = trial.run()
    if trial.law["goal_colour"] == "fresh":
        return outcome
    fresh = trial.control(agent, {**trial.law, "goal_colour": "fresh"})
    return replace(outcome, controls={CONTROL: fresh})


def section(rows: Rows, world: WorldFacts) -> Section:
    conditions = {
        name.removeprefix(PREFIX).removesuffix(MATCHED): name
        for name in rows.present("condition", laws(rows.settings))
    }
    series, sentences, floors = {}, [], pixels.references(rows, world.floors)
    best = {}
    for objective in rows.objectives():
        label = LABELS[objective]
        for variant, name in [("", label), (CONTROL, f"{label}, with a fresh goal colour")]:
            own = rows.where(objective=objective, variant=variant)
            cells = {value: own.where(condition=each) for value, each in conditions.items()}
            if own:
                series[name] = {value: found for value, found in cells.items() if found}
        rates = [f"{own.mean('success'):.0%} at {value}" for value, own in series[label].items()]
        sentences.append(f"As the retention grows, {label} solves {listed(rates)}.")
        best[label] = next(iter(series[label].values()), Rows({}))
    goals = (
        "The goal image has the patch of the frame beside it, so r = 1 is the stable patch, and "
        "only the predictability changes. The control gives the same models a goal of a new colour."
        if rows.settings.matched
        else "At every r the goal image's patch has a new colour, which is a harm of its own."
    )
    return Section(
        f"From flickering to stable: {world.title}",
        " ".join([*sentences, pixels.floor_sentence(floors), *pixels.floor_caveat(best, floors)]),
        "From one frame that the model sees to the next, the patch keeps its colour with a chance "
        "r, so its predictability is r². The theory says that JEPA takes it once that beats the "
        f"weakest feature of the scene. {goals} {world.rule}",
        sweep.blocks(series, [*conditions], "retention r", floors),
    )


EXPERIMENT = pixel_experiment("retention", presets, section, measure, laws, objectives=("jepa",))
