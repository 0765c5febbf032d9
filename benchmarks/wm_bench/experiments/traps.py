"""Five systems of a task mode and a nuisance, each built to fool one objective."""

from wm_bench.cell import Cell, Outcome, Worker
from wm_bench.linear import train_and_plan
from wm_bench.linear.data import ENV_ID
from wm_bench.report import linear
from wm_bench.report.section import Section
from wm_bench.runs.experiment import Experiment
from wm_bench.runs.rows import Rows
from wm_envs.modes import PRESETS, ModeSystem

TRAPS = tuple(name for name in PRESETS if name.startswith("trap-"))


def run(cell: Cell, settings: train_and_plan.ModesSettings, worker: Worker) -> Outcome:
    return train_and_plan.run(cell, {"preset": cell.condition}, settings, worker)


def _describe(trap: str) -> str:
    system = ModeSystem(**PRESETS[trap])
    task, nuisance = (
        f"p {p:g}, a {a:.2f}" for p, a in zip(system.variance, system.predictability, strict=True)
    )
    return f"{trap}\ntask: {task}\nnuisance: {nuisance}"


def section(rows: Rows) -> Section:
    headline = linear.agreement(rows)
    simplified = rows.where(form="linear")
    trapped = simplified.select(lambda cell: rows.metrics[cell]["r2_mode_1"] > 0.5)
    spared = simplified.select(lambda cell: rows.metrics[cell]["r2_mode_0"] > 0.5)
    if trapped and spared:
        headline += (
            f" Linear models that kept the nuisance paid a mean cost of {trapped.mean('cost'):.2f},"
            f" and those that kept the task's mode {spared.mean('cost'):.2f}."
        )
    return Section(
        "A trap for each objective",
        headline,
        "Each system has one mode that the task needs, and one nuisance that no action moves. "
        "The latent is one number, so it keeps one or the other. " + linear.FULL_FORMS,
        [
            linear.winner_picture(rows, {n: _describe(n) for n in TRAPS}, "the nuisance", 1.7),
            linear.cost_picture(rows, {trap: trap for trap in TRAPS}),
            linear.training_table(linear.groups(rows)),
        ],
    )


EXPERIMENT = Experiment(
    "traps",
    ENV_ID,
    TRAPS,
    train_and_plan.presets(latent=1),
    "linear",
    run,
    section,
    references=("no-action", "oracle"),
    further=train_and_plan.FULL_FORMS,
)
