"""Remedies for the stable patch. None knows where it is, or sees the true state."""

from dataclasses import dataclass, replace

from wm_agents.erasing.eraser import MOST_SIDE
from wm_bench.experiments.on_pixels import defining, pixel_experiment
from wm_bench.pixels.settings import Changes, Law, Setup
from wm_bench.pixels.world import WorldFacts
from wm_bench.report import charts, paired, pixels
from wm_bench.report.section import LABELS, Picture, Section, Table, listed
from wm_bench.runs.cell import Cell
from wm_bench.runs.rows import Rows

LAWS: dict[str, Law] = {
    "grey": {"nuisance": "grey"},
    "stable": {"nuisance": "stable"},
    "other-corner": {"nuisance": "stable", "corner": "bottom-right"},
    "drifting": {"nuisance": "stable", "drift": 4},
}
DOOR = "door-"
"""How the conditions of the rooms with a random door begin."""


@dataclass(frozen=True)
class Cure:
    label: str
    changes: Changes
    conditions: tuple[str, ...] = ("grey", "stable")


CURES = {
    "": Cure("no remedy", {}, (*LAWS,)),
    "inverse-dynamics": Cure("inverse dynamics", {"tuning": {"losses": {"inverse": 3.0}}}),
    "centred": Cure("centred SIGReg", {"tuning": {"losses": {"centred": 0.008}}}),
    "shuffle": Cure("still values shuffled", {"tuning": {"losses": {"still": 0.05}}}, (*LAWS,)),
    "erase": Cure("the eraser", {"tuning": {"losses": {"erase": True}}}, (*LAWS,)),
    "erase-inverse": Cure(
        "the eraser and inverse dynamics", {"tuning": {"losses": {"erase": True, "inverse": 10.0}}}
    ),
    "wide": Cure(
        "a wide latent",
        {
            "tuning": {"networks": {"latent": 32}, "losses": {"sigreg": 0.09}, "blind": 0.0},
            "distance_floor": 0.002,
        },
    ),
    "no-blind": Cure("actions from the start", {"tuning": {"blind": 0.0}}, ("stable",)),
}
"""By variant. Each was tuned under `stable` alone: the eraser on the arm, the rest on Push-T."""
VARIANTS = {name: cure.changes for name, cure in CURES.items() if name}
TITLES = {name: cure.label for name, cure in CURES.items()} | {
    # Only in older folders. A blind start there set this remedy's targets to 0.
    "inverse": "inverse dynamics, with wrong targets"
}


def wanted(cell: Cell, setup: Setup) -> bool:
    """A variant that would only train the main rows' model again, or cannot run, is left out."""
    if cell.condition.removeprefix(DOOR) not in CURES[cell.variant].conditions:
        return False
    if cell.variant.startswith("erase") and setup.data.size > MOST_SIDE:
        return False
    return not cell.variant or _model(setup.varied(cell.variant, "jepa")) != _model(setup)


def _model(setup: Setup) -> tuple[object, ...]:
    tuning = setup.tunings["jepa"]
    return tuning.networks, tuning.losses, setup.training_of("jepa"), setup.distance_floor


def section(rows: Rows, world: WorldFacts) -> Section:
    own = rows.select(lambda cell: cell.condition.startswith(DOOR))
    usual = _section(rows.select(lambda cell: cell not in own.metrics), world)
    if not own.objectives():
        return usual
    door = _section(own.renamed(lambda c: replace(c, condition=c.condition[len(DOOR) :])), world)
    note = "With a random door, which is as still as the patch but matters to the task."
    blocks = [replace(block, caption=f"{note} {block.caption}") for block in door.blocks]
    blocks = [replace(b, name=DOOR + b.name) if isinstance(b, Picture) else b for b in blocks]
    headline = f"{usual.headline} {note} {door.headline}".strip()
    return replace(usual, headline=headline, blocks=[*usual.blocks, *blocks])


def _section(rows: Rows, world: WorldFacts) -> Section:
    floors = pixels.references(rows, world.floors)
    conditions = rows.present("condition", LAWS)
    panels: dict[str, list[charts.Bar]] = {name: [] for name in conditions}
    body, costs, best, groups = [], [], {}, {}
    for objective in rows.objectives():
        before = rows.where(objective=objective, variant="", condition="grey")
        best[LABELS[objective]] = before
        for variant in rows.where(objective=objective).present("variant", TITLES):
            own = rows.where(objective=objective, variant=variant)
            label = TITLES[variant]
            if objective != "jepa":
                label = LABELS[objective] + f", {label}" * bool(variant)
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
    header = ["", "Success", "Points below its own grey", "Below grey without a remedy"]
    cost = f"The points of success that the stable patch costs: {listed(costs)}." * bool(costs)
    return Section(
        f"Cures: {world.title}",
        " ".join([cost, *pixels.floor_caveat(best, floors)]).strip(),
        "Inverse dynamics tells the actions from z′ − z (after Pathak et al., 2017, and "
        "Delta-JEPA, 2026). Centred SIGReg also judges each latent less its window's mean (Liu et "
        "al., 2026). The shuffle finds the pixels that differ between episodes but hardly change "
        "within one, and deals them anew at every step. The eraser blanks the groups of pixels "
        "that help to tell neither the action nor the reward. The wide latent has 32 numbers, more "
        "SIGReg and the weighted distance to the goal. A remedy that the world's recipe has "
        "already is left out. Nothing was tuned on the other corner or the drifting colour. "
        + world.rule,
        [
            Picture("success", pixels.bars_over_floors(panels, floors), "A dot is a seed."),
            Table(header, body + pixels.floor_lines(floors, header), paired.METHOD),
            pixels.probe_picture(groups),
        ]
        if groups
        else [],
    )


EXPERIMENT = pixel_experiment(
    "cures",
    lambda world: defining(
        world.presets("nuisance"), conditions=LAWS | dict(world.conditions), variants=VARIANTS
    ),
    section,
    objectives=("jepa",),
    further={"jepa": [("full", variant) for variant in VARIANTS]},
    wanted=wanted,
)
