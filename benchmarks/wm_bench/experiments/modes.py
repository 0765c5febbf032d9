"""Five objectives on one system of eight modes: each keeps a different three."""

from dataclasses import replace

from wm_bench.cell import Cell, Outcome, Worker
from wm_bench.linear import train_and_plan
from wm_bench.linear.data import ENV_ID
from wm_bench.report import linear
from wm_bench.report.section import Section
from wm_bench.report.text import listed
from wm_bench.runs.experiment import Experiment
from wm_bench.runs.rows import Rows
from wm_envs.modes import PRESETS, ModeSystem

TASKS = {"task-a": PRESETS["default"]["task_weights"], "task-b": (1, 1, 1, 0, 0, 0, 0, 0)}
TITLES = {"task-a": "task A (modes 3 to 6)", "task-b": "task B (modes 0 to 2)"}
REWARDED = [("dreamer", "full", ""), ("tdmpc", "simplified", "")]


def run(cell: Cell, settings: train_and_plan.ModesSettings, worker: Worker) -> Outcome:
    return train_and_plan.run(cell, {"task_weights": TASKS[cell.condition]}, settings, worker)


def section(rows: Rows) -> Section:
    system, tasks = ModeSystem(**PRESETS["default"]), rows.present("condition", TASKS)
    # Only a reward head sees the task. For every other model, a seed's cells hold the same one.
    first = {replace(cell, condition=""): cell for cell in rows}.values()
    rewarded = rows.select(lambda cell: (cell.objective, cell.form, cell.variant) in REWARDED)
    models = rows.select(lambda cell: cell in first or cell in rewarded.metrics)
    columns = linear.mode_labels(system, [f"mode {j}" for j in range(len(system.variance))])
    groups: dict[str, Rows] = {}
    for label, own in linear.groups(models).items():
        if next(iter(own)) in rewarded.metrics:
            groups |= {
                f"{label}, {n}": own.where(condition=n) for n in own.present("condition", tasks)
            }
        else:
            groups[label] = own
    kept, winners = linear.kept_picture(groups, columns), []
    for task in tasks:
        if here := linear.groups(rows.where(condition=task, form="linear")):
            costs = {label: own.mean("cost") for label, own in here.items()}
            winners.append(f"{min(costs, key=costs.__getitem__)} on {TITLES[task]}")
    headline = linear.agreement(models)
    if winners:
        headline += f" The lowest cost of a linear model: {listed(winners)}."
    return Section(
        "Eight modes, room for three",
        headline,
        "A linear system has eight modes, each of variance p and predictability a. Every objective "
        "trains linear maps with a latent of three numbers. The planner can steer only the modes "
        "that the latent holds. " + linear.FULL_FORMS,
        [kept, linear.cost_picture(rows, TITLES), linear.training_table(groups)],
    )


EXPERIMENT = Experiment(
    "modes",
    ENV_ID,
    tuple(TASKS),
    train_and_plan.presets(latent=3),
    "linear",
    run,
    section,
    references=("no-action", "oracle"),
    further=train_and_plan.FULL_FORMS,
)
