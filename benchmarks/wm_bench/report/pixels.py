"""What the reports of the experiments on pixels share. A group is one agent over its seeds."""

import math
from collections.abc import Mapping

from wm_bench import stats
from wm_bench.report import charts
from wm_bench.report.section import MOST_SEEDS, Picture, Table
from wm_bench.rows import Rows

SUCCESS_RULE = (
    "A task is solved by LeWorldModel's rule: within 50 steps, pusher and block come within 20 px "
    "of the goal, in one norm, and the block's angle within 20°."
)
PROBES = {
    "r2_pusher_x": "pusher x",
    "r2_pusher_y": "pusher y",
    "r2_block_x": "block x",
    "r2_block_y": "block y",
    "r2_block_angle": "block angle",
    "patch_share": "patch's share\nof the latent",
}


def _interval(rows: Rows) -> tuple[float, float]:
    return stats.success_interval(rows.values("success"), rows.values("tasks"))


def _is_reference(rows: Rows) -> bool:
    return bool(rows.where(form="reference"))


def success_picture(groups: Mapping[str, Rows]) -> Picture:
    bars = []
    for label, rows in groups.items():
        low, high = _interval(rows)
        rates, text = 100 * rows.values("success"), f"{rows.mean('success'):.0%}"
        bars.append(charts.Bar(label, rates, text, _is_reference(rows), (100 * low, 100 * high)))
    return Picture(
        "success",
        charts.bars({"": bars}, "held-out tasks solved (%)", limit=100),
        "Planning to goal images, with 95% intervals. With one seed the interval covers the draw "
        "of tasks alone; with several, each is a dot, and it covers the draw of seeds too.",
    )


def probe_picture(groups: Mapping[str, Rows]) -> Picture:
    trained = {label: rows for label, rows in groups.items() if not _is_reference(rows)}
    values = [[rows.mean(metric) for metric in PROBES] for rows in trained.values()]
    return Picture(
        "kept",
        charts.grid(list(trained), list(PROBES.values()), values, cell_width=1.15),
        "What the latent kept: the held-out R² of a probe for each state variable, and the share "
        "of the latent's variance that comes from the patch's colour.",
    )


def table(groups: Mapping[str, Rows]) -> Table:
    body = []
    for label, rows in groups.items():
        low, high = _interval(rows)
        seconds, steps = rows.mean("train_seconds"), rows.mean("train_steps")
        body.append(
            [
                label,
                f"{rows.mean('success'):.1%}",
                f"{low:.1%} to {high:.1%}",
                ", ".join(f"{rate:.1%}" for rate in rows.values("success")[:MOST_SEEDS])
                + ", …" * (len(rows) > MOST_SEEDS),
                f"{rows.mean('tasks'):.0f}",
                "" if math.isnan(seconds) else f"{seconds:.0f} s",
                "" if math.isnan(steps) else f"{steps:,.0f}, {steps / seconds:.1f} a second",
            ]
        )
    header = ["", "Success", "95% interval", "By seed", "Tasks a seed", "Training", "Steps"]
    peaks = [rows.values("peak_gpu_bytes") for rows in groups.values()]
    if any(map(len, peaks)):
        header.append("Peak GPU memory")
        for line, peak in zip(body, peaks, strict=True):
            line.append(f"{peak.max() / 1e9:.1f} GB" if len(peak) else "")
    return Table(header, body, "Training time is the mean for one model.")


def loss_pictures(groups: Mapping[str, Rows]) -> list[Picture]:
    """One, unless no cell holds its losses."""
    panels = {}
    for label, rows in groups.items():
        if losses := rows.first_details().get("losses"):
            panels[label] = {
                name: charts.Curve(*zip(*points, strict=True)) for name, points in losses.items()
            }
    if not panels:
        return []
    figure = charts.lines(panels, "step", "loss")
    return [Picture("losses", figure, "Each weighted term of the loss, for the first seed.")]
