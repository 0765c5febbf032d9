"""Five objectives against nuisances that are predictable, large, or both."""

from dataclasses import replace

from wm_bench.cell import Cell, Outcome, Worker
from wm_bench.experiment import Experiment
from wm_bench.report import charts, paired, pixels
from wm_bench.report.section import LABELS, Picture, Section, Table, listed
from wm_bench.rows import Rows
from wm_bench.studies import push, push_control, push_presets, push_theory
from wm_envs.nuisance import Patch

LAWS: dict[str, push.Law] = {
    "grey": {"nuisance": "grey"},
    "stable": {"nuisance": "stable"},
    "large-flickering": {"nuisance": "unpredictable", "patch_size": 9},
    "large-slow": {"nuisance": "stable", "patch_size": 9, "drift": 4},
}
NUISANCES = [*LAWS][1:]
HURT = 10
"""A nuisance counts as having hurt if it costs more points of success than this."""


def run(cell: Cell, settings: push.PushSettings, worker: Worker) -> Outcome:
    law, predicted = LAWS[cell.condition], {}
    if not worker.own:
        losses = settings.tunings[cell.objective].losses
        predicted = push_theory.predict(
            cell.objective, losses, Patch(**law), settings.data, cell.seed
        )
    outcome = push.run_under(law, cell, settings, worker)
    return replace(outcome, metrics=predicted | outcome.metrics)


def _is_trap(rows: Rows) -> bool:
    return rows.mean("predicted_trap") > 0.5


def _features(rows: Rows) -> Table:
    sources = [("pusher", "pusher", rows), ("block", "block", rows)]
    sources += [(name, "patch", rows.where(condition=name)) for name in NUISANCES]
    body = [
        [label, f"{own.mean(f'variance_{name}'):.1f}", f"{own.mean(f'predictability_{name}'):.4f}"]
        for label, name, own in sources
        if own.having("predicted_trap")
    ]
    caption = "What the theory is given, from the data alone. p is for one degree of freedom."
    return Table(["Feature", "Variance p", "Predictability a"], body, caption)


def section(rows: Rows) -> Section:
    objectives = rows.objectives()
    body, departures, judged = [], [], 0
    panels: dict[str, list[charts.Bar]] = {name: [] for name in rows.present("condition", LAWS)}
    for objective in objectives:
        label, own = LABELS[objective], rows.where(objective=objective)
        for name in own.present("condition", LAWS):
            run = own.where(condition=name)
            text = f"{run.mean('success'):.0%}" + " ▲" * _is_trap(run)
            panels[name].append(
                charts.Bar(label, 100 * run.values("success"), text, name == "grey")
            )
            lost = paired.points_lost(run, own.where(condition="grey"))
            if name == "grey" or not len(lost):
                continue
            measured = [paired.describe(lost), f"{run.mean('r2_patch'):z.2f}"]
            if not run.having("predicted_trap"):
                body.append([f"{label}, {name}", "", "none", *measured, ""])
                continue
            judged += 1
            agrees = (lost.mean() > HURT) == _is_trap(run)
            weakest = min(run.mean("score_pusher"), run.mean("score_block"))
            body.append(
                [
                    f"{label}, {name}",
                    f"{run.mean('score_patch'):z.3f} : {weakest:z.3f}",
                    "trap" if _is_trap(run) else "safe",
                    *measured,
                    "agrees" if agrees else "DISAGREES",
                ]
            )
            if not agrees:
                called = "a trap" if _is_trap(run) else "safe"
                departures.append(f"{label} under {name} ({called}, {lost.mean():z.0f} points)")
    headline = f"The theory is right in {judged - len(departures)} of {judged} cases."
    if departures:
        headline += f" It is wrong for {listed(departures)}."
    header = ["", "Score, patch : task", "Theory", "Points lost", "Patch's R²", "Verdict"]
    return Section(
        "A trap for each objective, in pixels",
        headline,
        "The large nuisances cover 17 cells of the border. One flickers, and one drifts slowly. "
        "Before training, each feature's variance and predictability give its score. The theory "
        "calls a nuisance a trap if it outranks the weaker of pusher and block, and counts as "
        f"right if just the traps cost over {HURT} points. " + pixels.SUCCESS_RULE,
        [
            Picture(
                "success",
                charts.bars(panels, "tasks solved (%)", limit=100),
                "A dot is a seed. ▲ marks what the theory calls a trap.",
            ),
            Table(
                header,
                body,
                "Points of success lost against grey. The patch's R² says whether the latent kept "
                "its colour, which need not cost anything. " + paired.METHOD,
            ),
            _features(rows),
        ],
    )


EXPERIMENT = Experiment(
    "push-traps", push_control.ENV_ID, tuple(LAWS), push_presets.TRAPS, push.form, run, section
)
