"""Success, and the patch's share of the latent, along one knob."""

from collections.abc import Mapping

from matplotlib.figure import Figure

from wm_bench.report import charts, paired, pixels
from wm_bench.report.section import Picture, Table
from wm_bench.runs.rows import Rows

Series = Mapping[str, Mapping[str, Rows]]
"""For each curve, the cells at each value of the knob."""
PANELS = {"success": "tasks solved (%)", "patch_share": "the patch's share of the latent (%)"}


def blocks(
    series: Series, values: list[str], knob: str, floors: Mapping[str, Rows], name: str = "sweep"
) -> list[Picture | Table]:
    body = [
        [label, *(_summary(cells[value]) if value in cells else "" for value in values)]
        for label, cells in series.items()
    ]
    body += [[label, *[paired.percent(rows)] * len(values)] for label, rows in floors.items()]
    table = Table([knob, *values], body, "Mean success, and in brackets the patch's share.")
    caption = "A dot is a seed, and a line joins the means. The axis is not to scale."
    return [Picture(name, _figure(series, values, knob, floors), caption), table]


def _figure(series: Series, values: list[str], knob: str, floors: Mapping[str, Rows]) -> Figure:
    result = Figure((9, 3.5), layout="constrained")
    panels = result.subplots(1, 2)
    for axes, (metric, title) in zip(panels, PANELS.items(), strict=True):
        for label, cells in series.items():
            places = [values.index(value) for value in cells]
            means = [100 * rows.mean(metric) for rows in cells.values()]
            (line,) = axes.plot(places, means, label=label)
            for place, rows in zip(places, cells.values(), strict=True):
                dots = 100 * rows.values(metric)
                axes.plot([place] * len(dots), dots, ".", c=line.get_color())
        slant = {"rotation": 25, "ha": "right", "fontsize": 8} if len("".join(values)) > 40 else {}
        axes.set_xticks(range(len(values)), [own.replace(" ", "\n") for own in values], **slant)
        axes.set(xlabel=knob, ylabel=title, ylim=(-3, 103))
        axes.spines[["top", "right"]].set_visible(False)
    charts.draw_floors(panels[0], pixels.levels(floors))
    handles, labels = panels[0].get_legend_handles_labels()
    result.legend(handles, labels, loc="outside upper center", ncols=4, fontsize=9, frameon=False)
    return result


def _summary(rows: Rows) -> str:
    share = f" ({rows.mean('patch_share'):.2f})" if rows.having("patch_share") else ""
    return paired.percent(rows) + share
