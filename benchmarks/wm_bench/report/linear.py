"""What the reports of the experiments on modes share."""

from collections.abc import Mapping

from wm_agents.theory import OBJECTIVE_NAMES
from wm_bench.report import charts
from wm_bench.report.section import LABELS, Picture, Table
from wm_bench.rows import Rows

KEPT, DROPPED = 0.95, 0.05
"""A kept mode has an R² above the first, and a dropped one below the second."""


def agrees(metrics: Mapping[str, float]) -> bool:
    """Whether a model kept exactly the modes that the theory names."""
    return all(
        value > KEPT if metrics[name.replace("r2", "predicted")] else value < DROPPED
        for name, value in metrics.items()
        if name.startswith("r2_mode_")
    )


def _tally(rows: Rows) -> str:
    trained = rows.where(form="linear").metrics.values()
    return f"{sum(map(agrees, trained))} of {len(trained)}"


def agreement(rows: Rows) -> str:
    return f"{_tally(rows)} trained models kept exactly the modes that the theory predicts."


def cost_picture(rows: Rows, titles: Mapping[str, str]) -> Picture:
    panels = {}
    for condition in rows.present("condition", titles):
        here = rows.where(condition=condition)
        panels[titles[condition]] = [
            charts.Bar(
                LABELS[objective],
                (own := here.where(objective=objective)).values("cost"),
                f"{own.mean('cost'):.2f}",
                is_reference=objective in ("no-action", "oracle"),
                theory=next(iter(own.values("predicted_cost")), None),
            )
            for objective in here.present("objective", LABELS)
        ]
    return Picture(
        "cost",
        charts.bars(panels, "cost per step"),
        "What that did to planning; lower is better. The orange mark is the theory: an exact "
        "planner that sees the predicted modes. The oracle plans on the true system. "
        "With several seeds, each is a dot.",
    )


def training_table(rows: Rows) -> Table:
    body = []
    for objective in rows.present("objective", OBJECTIVE_NAMES):
        own = rows.where(objective=objective)
        losses = [f"{own.mean(metric):.3f}" for metric in ("loss", "optimal_loss")]
        body.append(
            [LABELS[objective], _tally(own), *losses, f"{own.mean('restart_miss_rate'):.0%}"]
        )
    return Table(
        ["Objective", "Agrees with the theory", "Loss", "Optimal loss", "Restarts that missed"],
        body,
        f"A model agrees if every predicted mode has an R² above {KEPT}, and every other mode one "
        f"below {DROPPED}. Of several restarts, the one with the lowest training loss is kept.",
    )
