"""Five objectives on one system of eight modes: each keeps a different three."""

from dataclasses import replace

from wm_agents.theory import OBJECTIVE_NAMES
from wm_bench.cell import Cell, Outcome, Worker
from wm_bench.experiment import Experiment
from wm_bench.report import charts, linear
from wm_bench.report.section import LABELS, Picture, Section, listed
from wm_bench.rows import Rows
from wm_bench.studies import modes
from wm_envs.modes import PRESETS, ModeSystem

TASKS = {"task-a": PRESETS["default"]["task_weights"], "task-b": (1, 1, 1, 0, 0, 0, 0, 0)}
TITLES = {"task-a": "task A (modes 3 to 6)", "task-b": "task B (modes 0 to 2)"}


def run(cell: Cell, settings: modes.ModesSettings, worker: Worker) -> Outcome:
    return modes.run(cell, {"task_weights": TASKS[cell.condition]}, settings, worker)


def section(rows: Rows) -> Section:
    system = ModeSystem(**PRESETS["default"])
    objectives = rows.present("objective", OBJECTIVE_NAMES)
    tasks = rows.present("condition", TASKS)
    # Training does not see the task, so a seed's two cells hold the same model.
    models = Rows(
        {
            replace(cell, condition=""): metrics
            for cell, metrics in rows.metrics.items()
            if cell.objective in objectives
        }
    )
    columns = [
        f"mode {j}\np = {p:g}\na = {a:.2f}"
        for j, (p, a) in enumerate(zip(system.variance, system.predictability, strict=True))
    ]
    measured, predicted = (
        [
            [models.where(objective=o).mean(f"{metric}_{j}") for j in range(len(columns))]
            for o in objectives
        ]
        for metric in ("r2_mode", "predicted_mode")
    )
    kept = charts.grid(
        [LABELS[objective] for objective in objectives], columns, measured, predicted
    )
    winners = []
    for task in tasks:
        here = rows.where(condition=task)
        costs = {
            o: here.where(objective=o).mean("cost") for o in here.present("objective", objectives)
        }
        if costs:
            winners.append(f"{LABELS[min(costs, key=costs.__getitem__)]} on {TITLES[task]}")
    return Section(
        "Eight modes, room for three",
        f"{linear.agreement(models)} The lowest cost: {listed(winners)}.",
        "A linear system has eight modes, each of variance p and predictability a. Every objective "
        "trains linear maps with a latent of three numbers. The planner can steer only the modes "
        "that the latent holds.",
        [
            Picture(
                "kept",
                kept,
                "What each objective kept: the held-out R² of each mode on the latent. "
                "A frame marks the modes that the theory says it keeps.",
            ),
            linear.cost_picture(rows, TITLES),
            linear.training_table(models),
        ],
    )


EXPERIMENT = Experiment(
    "modes",
    modes.ENV_ID,
    tuple(TASKS),
    modes.presets(latent=3),
    lambda objective: "linear",
    run,
    section,
    references=("no-action", "oracle"),
)
