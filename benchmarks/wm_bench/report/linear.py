"""What the reports of the experiments on modes share. A group is one agent over its seeds."""

import math
from collections.abc import Mapping, Sequence

from wm_agents.theory import OBJECTIVE_NAMES
from wm_bench.cell import REFERENCES
from wm_bench.report import charts, entries
from wm_bench.report.pixels import OVER_SEEDS
from wm_bench.report.section import LABELS, Picture, Table
from wm_bench.report.text import listed
from wm_bench.runs.rows import Rows
from wm_envs.modes import ModeSystem

KEPT, DROPPED = 0.95, 0.05
"""A kept mode has an R² above the first, and a dropped one below the second."""
FULL_FORMS = (
    "The full forms are the published methods, with the same linear encoder and decoder, and the "
    "theory of their simplified losses beside them. Full Dreamer is judged on all that its decoder "
    "gets from its state, memory included."
)


def agrees(metrics: Mapping[str, float], kept: float = KEPT) -> bool:
    """Whether a model kept exactly the modes that the theory names."""
    return all(
        value > kept if metrics[name.replace("r2", "predicted")] else value < DROPPED
        for name, value in metrics.items()
        if name.startswith("r2_mode_")
    )


def tally(rows: Rows, kept: float = KEPT) -> entries.Entry:
    """Of the models for which there is a theory."""
    trained = rows.having("predicted_mode_0").metrics.values()
    return entries.count(sum(agrees(metrics, kept) for metrics in trained), len(trained))


def agreement(rows: Rows) -> str:
    """A sentence on each form that has a theory, and one on each objective that has none."""
    sentences, scored = [], rows.having("predicted_mode_0")
    for form in scored.present("form", ("linear", "full", "simplified")):
        own = scored.where(form=form)
        others = [
            n for n, each in groups(own).items() if not all(map(agrees, each.metrics.values()))
        ]
        said = f"Of the {form} models, {tally(own)} kept exactly the modes that the theory predicts"
        sentences.append(f"{said}; the others are from {listed(others)}." if others else f"{said}.")
    for objective in (own := rows.having("predicted_mode_0", False)).objectives():
        kept = []
        for condition in sorted({cell.condition for cell in own.where(objective=objective)}):
            run = own.where(objective=objective, condition=condition)
            count = sum(name.startswith("r2_mode_") for name in next(iter(run.metrics.values())))
            modes = [str(j) for j in range(count) if run.mean(f"r2_mode_{j}") > 0.5]
            kept.append(f"{', '.join(modes) or 'none'} in {condition}")
        sentences.append(f"Of the modes, {LABELS[objective]} kept {'; '.join(kept)}.")
    return " ".join(sentences)


def groups(rows: Rows, objectives: Sequence[str] | None = None) -> dict[str, Rows]:
    """Each objective's linear form, and then its full ones, by their labels."""
    found = {}
    for objective in objectives or rows.objectives():
        own = rows.where(objective=objective)
        kinds = {(cell.form == "full", cell.variant, cell.form): cell for cell in own}
        for _, cell in sorted(kinds.items()):
            two_forms = objective in OBJECTIVE_NAMES or bool(own.where(form="linear"))
            form = "full" if cell.form == "full" and two_forms else ""
            notes = ", ".join(filter(None, [form, cell.variant.replace("-", " ")]))
            label = f"{LABELS[objective]} ({notes})" if notes else LABELS[objective]
            found[label] = own.where(form=cell.form, variant=cell.variant)
    return found


def mode_labels(system: ModeSystem, names: Sequence[str]) -> list[str]:
    modes = zip(names, system.variance, system.predictability, strict=True)
    return [f"{name}\np = {p:g}\na = {a:.2f}" for name, p, a in modes]


def kept_picture(groups: Mapping[str, Rows], modes: Sequence[str]) -> Picture:
    body = [[label, *(_kept(rows, j) for j in range(len(modes)))] for label, rows in groups.items()]
    return charts.shaded(
        _table("kept", modes, body, "The held-out R² of each mode on the latent."),
        modes,
        "What each model kept: the held-out R² of each mode on the latent, as a mean over seeds. "
        "A frame marks the modes that the theory says it keeps.",
    )


def _kept(rows: Rows, mode: int) -> entries.Entry:
    measured = entries.mean(rows.values(f"r2_mode_{mode}"), limits=(-math.inf, 1))
    return measured.beside({"{} theory": rows.mean(f"predicted_mode_{mode}")})


def _table(name: str, titles: Sequence[str], body: Sequence[Sequence[str]], said: str) -> Table:
    """A picture's numbers."""
    header = ["Model", *(title.replace("\n", ", ") for title in titles)]
    return Table(name, header, body, f"{said} {OVER_SEEDS}")


def winner_picture(rows: Rows, titles: Mapping[str, str], mode: str, width: float = 0.9) -> Picture:
    """Of systems of two modes: how much of the second, `mode`, was kept under each condition."""
    lines, names = groups(rows), rows.present("condition", titles)
    columns, said = [titles[name] for name in names], f"The held-out R² of {mode} on the latent."
    body = [[n, *(_kept(own.where(condition=c), 1) for c in names)] for n, own in lines.items()]
    caption = f"{said} A frame marks where the theory has it win."
    return charts.shaded(_table("kept", columns, body, said), columns, caption, width)


def cost_picture(rows: Rows, titles: Mapping[str, str]) -> Picture:
    agents, names = [*rows.objectives(), *REFERENCES], rows.present("condition", titles)
    panels = {
        titles[condition]: [
            charts.Bar(
                label,
                own.values("cost"),
                f"{own.mean('cost'):.2f}",
                is_reference=next(iter(own)).objective in ("no-action", "oracle"),
                theory=next(iter(own.values("predicted_cost")), None),
            )
            for label, own in groups(rows.where(condition=condition), agents).items()
        ]
        for condition in names
    }
    caption = (
        "The cost of each agent's control; lower is better. A number is its bar's mean, and a dot "
        "a seed. An orange mark is the theory: an exact planner that sees the predicted modes. The "
        "oracle plans on the true system."
    )
    body = [
        [label, *(_cost(own.where(condition=name)) for name in names)]
        for label, own in groups(rows, agents).items()
    ]
    table = _table("cost", [*panels], body, "The cost per step of each agent's control.")
    return Picture("cost", charts.bars(panels, "cost per step"), caption, table)


def _cost(rows: Rows) -> entries.Entry:
    measured = entries.mean(rows.values("cost"), limits=(0, math.inf))
    return measured.beside({"{} theory": rows.mean("predicted_cost")})


def training_table(groups: Mapping[str, Rows], kept: float = KEPT) -> Table:
    columns = {"loss": ".3f", "optimal_loss": ".3f", "restart_miss_rate": ".0%"}
    body = [
        [
            label,
            tally(own, kept) if own.having("predicted_mode_0") else "",
            *(entries.number(own.mean(metric), style) for metric, style in columns.items()),
        ]
        for label, own in groups.items()
    ]
    return Table(
        "training",
        ["Objective", "Agrees with the theory", "Loss", "Optimal loss", "Restarts that missed"],
        body,
        f"A model agrees if every predicted mode has an R² above {kept}, and every other mode one "
        f"below {DROPPED}. Where there are restarts, the one with the lowest loss is kept.",
    )
