"""Five objectives against nuisances that are predictable, large, or both."""

from dataclasses import replace

from wm_agents.theory import OBJECTIVE_NAMES
from wm_bench.experiments.on_pixels import Trial, defining, pixel_experiment
from wm_bench.measures.evaluation import patch_of
from wm_bench.pixels import theory
from wm_bench.pixels.drawn import DrawnWorld
from wm_bench.pixels.settings import Law
from wm_bench.pixels.world import WorldFacts
from wm_bench.report import charts, paired, pixels
from wm_bench.report.section import LABELS, Picture, Section, Table, listed
from wm_bench.runs.cell import Outcome
from wm_bench.runs.rows import Rows

LAWS: dict[str, Law] = {
    "grey": {"nuisance": "grey"},
    "stable": {"nuisance": "stable"},
    "large-flickering": {"nuisance": "unpredictable", "patch_size": 9},
    "large-slow": {"nuisance": "stable", "patch_size": 9, "drift": 4},
}
NUISANCES = [*LAWS][1:]
HURT = 10
"""A nuisance counts as having hurt if it costs more points of success than this."""


def measure(trial: Trial) -> Outcome:
    cell, setup, predicted = trial.cell, trial.setup, {}
    if cell.objective in OBJECTIVE_NAMES and isinstance(trial.world, DrawnWorld):
        scene = trial.world, patch_of(trial.law), setup.data, cell.seed
        predicted = theory.predict(cell.objective, setup.tunings[cell.objective].losses, *scene)
    outcome = trial.run()[0]
    return replace(outcome, metrics=predicted | outcome.metrics)


def _is_trap(rows: Rows) -> bool:
    return rows.mean("predicted_trap") > 0.5


def _features(rows: Rows, world: WorldFacts) -> Table:
    sources = [(part, part, rows) for part in world.parts]
    sources += [(name, "patch", rows.where(condition=name)) for name in NUISANCES]
    body = [
        [label, f"{own.mean(f'variance_{name}'):.1f}", f"{own.mean(f'predictability_{name}'):.4f}"]
        for label, name, own in sources
        if own.having("predicted_trap")
    ]
    caption = "What the theory is given, from the data alone. p is for one degree of freedom."
    return Table(["Feature", "Variance p", "Predictability a"], body, caption)


def section(rows: Rows, world: WorldFacts) -> Section:
    objectives, floors = rows.objectives(), pixels.references(rows, world.floors)
    body, departures, harms = [], [], []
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
            harms.append(bool(lost.mean() > HURT))
            agrees = harms[-1] == _is_trap(run)
            weakest = min(run.mean(f"score_{part}") for part in world.parts)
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
    constant = "trap" if 2 * sum(harms) >= len(harms) else "safe"
    headline = (
        f"The theory is right in {len(harms) - len(departures)} of {len(harms)} cases, and always "
        f"answering “{constant}” in {harms.count(constant == 'trap')}."
    )
    if not harms:
        headline = "The theory has no forecast for these models, or for this world."
    if departures:
        headline += f" The theory is wrong for {listed(departures)}."
    best = {LABELS[name]: rows.where(objective=name, condition="grey") for name in objectives}
    headline = " ".join([headline, *pixels.floor_caveat(best, floors)])
    header = ["", "Score, patch : task", "Theory", "Points lost", "Patch's R²", "Verdict"]
    return Section(
        f"A trap for each objective: {world.title}",
        headline,
        "The large nuisances cover 17 cells of the border. One flickers, and one drifts slowly. "
        "Before training, each feature's variance and predictability give its score. The theory "
        "calls a nuisance a trap if it outranks the weakest part of the scene, and counts as "
        f"right if just the traps cost over {HURT} points. " + world.rule,
        [
            Picture(
                "success",
                pixels.bars_over_floors(panels, floors),
                "A dot is a seed. ▲ marks what the theory calls a trap. "
                + pixels.floor_sentence(floors),
            ),
            Table(
                header,
                body,
                "Points of success lost against grey. The patch's R² says whether the latent kept "
                "its colour, which need not cost anything. " + paired.METHOD,
            ),
            _features(rows, world),
        ],
    )


EXPERIMENT = pixel_experiment(
    "push-traps", lambda world: defining(world.presets("traps"), conditions=LAWS), section, measure
)
