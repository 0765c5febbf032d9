"""Success, and the patch's share of the latent, along one knob."""

from collections.abc import Mapping

from matplotlib.figure import Figure

from wm_bench.report import paired
from wm_bench.report.section import Picture, Table
from wm_bench.rows import Rows

Series = Mapping[str, Mapping[str, Rows]]
"""For each curve, the cells at each value of the knob."""
PANELS = {"success": "tasks solved (%)", "patch_share": "the patch's share of the latent (%)"}


def picture(series: Series, values: list[str], knob: str) -> Picture:
    result = Figure((9, 3.2), layout="constrained")
    for axes, (metric, title) in zip(result.subplots(1, 2), PANELS.items(), strict=True):
        for label, cells in series.items():
            places = [values.index(value) for value in cells]
            means = [100 * rows.mean(metric) for rows in cells.values()]
            (line,) = axes.plot(places, means, label=label)
            for place, rows in zip(places, cells.values(), strict=True):
                axes.plot([place] * len(rows), 100 * rows.values(metric), ".", c=line.get_color())
        axes.set_xticks(range(len(values)), values)
        axes.set(xlabel=knob, ylabel=title, ylim=(-3, 103))
        axes.spines[["top", "right"]].set_visible(False)
    axes.legend(fontsize=9, frameon=False)
    caption = "A dot is a seed, and a line joins the means. The axis is not to scale."
    return Picture("sweep", result, caption)


def table(series: Series, values: list[str], knob: str) -> Table:
    body = [
        [label, *(_summary(cells[value]) if value in cells else "" for value in values)]
        for label, cells in series.items()
    ]
    return Table([knob, *values], body, "Mean success, and in brackets the patch's share.")


def _summary(rows: Rows) -> str:
    return f"{paired.percent(rows)} ({rows.mean('patch_share'):.2f})"
