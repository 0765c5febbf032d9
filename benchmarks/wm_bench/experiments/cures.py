"""Remedies for the stable patch. None knows where it is, or sees the true state."""

from dataclasses import dataclass
from typing import Any

from wm_agents.settings import override
from wm_bench.cell import Cell, Outcome, Worker
from wm_bench.experiment import Experiment
from wm_bench.report import charts, paired, pixels
from wm_bench.report.section import LABELS, Picture, Section, Table, listed
from wm_bench.rows import Rows
from wm_bench.studies import push, push_control, push_presets

LAWS: dict[str, push.Law] = {
    "grey": {"nuisance": "grey"},
    "stable": {"nuisance": "stable"},
    "other-corner": {"nuisance": "stable", "corner": "bottom-right"},
    "drifting": {"nuisance": "stable", "drift": 4},
}


@dataclass(frozen=True)
class Cure:
    label: str
    changes: dict[str, Any]
    conditions: tuple[str, ...] = ("grey", "stable")


def _jepa(**tuning: Any) -> dict[str, Any]:
    return {"tunings": {"jepa": tuning}}


CURES = {
    "": Cure("no remedy", {}, (*LAWS,)),
    "inverse": Cure("inverse dynamics", _jepa(losses={"inverse": 3.0})),
    "centred": Cure("centred SIGReg", _jepa(losses={"centred": 0.008})),
    "shuffle": Cure("still values shuffled", _jepa(losses={"still": 0.05}), (*LAWS,)),
    "wide": Cure(
        "a wide latent",
        _jepa(networks={"latent": 32}, losses={"sigreg": 0.09}, blind=0.0)
        | {"distance_floor": 0.002},
    ),
    "no-blind": Cure("actions from the start", _jepa(blind=0.0), ("stable",)),
}
"""By variant. All were tuned under `stable` alone, where `shuffle` did best."""


def run(cell: Cell, settings: push.PushSettings, worker: Worker) -> Outcome:
    cured = override(settings, CURES[cell.variant].changes)
    return push.run_under(LAWS[cell.condition], cell, cured, worker)


def section(rows: Rows) -> Section:
    conditions = rows.present("condition", LAWS)
    panels: dict[str, list[charts.Bar]] = {name: [] for name in conditions}
    body, costs, groups = [], [], {}
    for objective in rows.objectives():
        before = rows.where(objective=objective, variant="", condition="grey")
        for variant in rows.where(objective=objective).present("variant", CURES):
            own = rows.where(objective=objective, variant=variant)
            label = CURES[variant].label if objective == "jepa" else LABELS[objective]
            grey = own.where(condition="grey")
            for name in own.present("condition", LAWS):
                run = groups[f"{label}, {name}"] = own.where(condition=name)
                rates, text = 100 * run.values("success"), f"{run.mean('success'):.0%}"
                panels[name].append(charts.Bar(label, rates, text, not variant))
                lost = paired.points_lost(run, grey)
                body.append(
                    [
                        f"{label}, {name}",
                        paired.percent(run),
                        "" if name == "grey" else paired.describe(lost),
                        paired.describe(paired.points_lost(run, before)) if variant else "",
                    ]
                )
                if name == "stable" and len(lost):
                    costs.append(f"{lost.mean():z.0f} with {label}")
    return Section(
        "Cures",
        f"The points of success that the stable patch costs: {listed(costs)}." if costs else "",
        "Inverse dynamics tells the actions from z′ − z (after Pathak et al., 2017, and "
        "Delta-JEPA, 2026). Centred SIGReg also judges each latent less its window's mean (Liu et "
        "al., 2026). The shuffle finds the pixels that differ between episodes but hardly change "
        "within one, and deals them anew at every step. The wide latent has 32 numbers, more "
        "SIGReg, actions from the start, and the weighted distance to the goal. Nothing was tuned "
        "on the other corner or the drifting colour. " + pixels.SUCCESS_RULE,
        [
            Picture(
                "success", charts.bars(panels, "tasks solved (%)", limit=100), "A dot is a seed."
            ),
            Table(
                ["", "Success", "Points below its own grey", "Below grey without a remedy"],
                body,
                paired.METHOD,
            ),
            pixels.probe_picture(groups),
        ],
    )


EXPERIMENT = Experiment(
    "cures",
    push_control.ENV_ID,
    tuple(LAWS),
    push_presets.STRESS,
    push.form,
    run,
    section,
    objectives=("jepa",),
    further={"jepa": [("full", variant) for variant in CURES if variant]},
    wanted=lambda cell: cell.condition in CURES[cell.variant].conditions,
)
