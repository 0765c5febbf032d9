"""Success, and the patch's share of the latent, along one knob."""

from collections.abc import Mapping

from matplotlib.figure import Figure

from wm_bench.pixels.tasks import World
from wm_bench.report import charts, lettering, paired, pixels
from wm_bench.report.lettering import Key, Sheet, plain
from wm_bench.report.section import LABELS, Picture, Section, Table, listed
from wm_bench.runs.rows import Rows

Series = Mapping[str, Mapping[str, Rows]]
"""For each curve, the cells at each value of the knob."""
PANELS = {
    "tasks solved (%)": lambda rows: rows.values("success"),
    "the nuisance's share of the latent (%)": pixels.shares,
}


def section(
    series: Series, values: list[str], knob: str, introduction: str, rows: Rows, world: World
) -> Section:
    floors, sentences, best = pixels.references(rows, world.tasks.floors), [], {}
    for label, cells in series.items():
        rates = [f"{own.mean('success'):.0%} at {value}" for value, own in cells.items()]
        sentences.append(f"{label} solves {listed(rates)}.")
    for objective in rows.objectives():
        own = rows.where(objective=objective, variant="")
        each = [own.where(condition=name) for name in sorted({cell.condition for cell in own})]
        best[LABELS[objective]] = max(each, key=lambda cells: cells.mean("success"))
    return Section(
        f"Success by {knob}: {world.title}",
        " ".join([*sentences, pixels.floor_sentence(floors), *pixels.floor_caveat(best, floors)]),
        f"{introduction} {world.tasks.rule}",
        blocks(series, values, knob, floors),
    )


def blocks(
    series: Series, values: list[str], knob: str, floors: Mapping[str, Rows], name: str = "sweep"
) -> list[Picture | Table]:
    body = [
        [label, *(_summary(cells[value]) if value in cells else "" for value in values)]
        for label, cells in series.items()
    ]
    body += [[label, *[paired.percent(rows)] * len(values)] for label, rows in floors.items()]
    table = Table(
        [knob, *values], body, "Mean success, and in brackets the nuisance's share of the latent."
    )
    caption = "A dot is a seed, and a line joins the means. The axis is not to scale."
    return [Picture(name, _figure(series, values, knob, floors), caption), table]


@plain()
def _figure(series: Series, values: list[str], knob: str, floors: Mapping[str, Rows]) -> Figure:
    key, room = Key(), 3.7 / max(len(values), 1)
    names = [key.fit(label, 3.8, 9) for label in series]
    words = [value.replace(" ", "\n") for value in values]
    # Values that would touch are turned upright.
    if upright := lettering.width(words, 9) > 0.9 * room:
        ticks = [key.fit(value, 2, 8, 1 if room < 0.3 else 2) for value in values]
    else:
        ticks = [key.fit(own, room, 9) for own in words]
    across = min(int(8.8 / (max(lettering.width(names, 9), 1.3) + 0.6)), 4)
    above = -(-(len(names) + len(floors)) // across) * (lettering.height(names, 9) + 0.07)
    below = lettering.width(ticks, 8) if upright else lettering.height(ticks, 9)
    turn, points = (90, 8) if upright else (0, 9)
    result = Sheet((9, 3.15 + above + below), key)
    panels = result.subplots(1, 2, gridspec_kw={"wspace": 0.06})
    for axes, (title, measured) in zip(panels, PANELS.items(), strict=True):
        for number, cells in enumerate(series.values()):
            places, style = [values.index(value) for value in cells], charts.line_style(number)
            means = [100 * measured(rows).mean() for rows in cells.values()]
            axes.plot(places, means, label="curve", **style)
            for place, rows in zip(places, cells.values(), strict=True):
                dots = 100 * measured(rows)
                axes.plot([place] * len(dots), dots, ".", color=style["color"])
        axes.set_xticks(range(len(values)), ticks, rotation=turn, fontsize=points)
        axes.set(xlabel=knob, ylabel=title, xlim=(-0.5, max(len(values), 1) - 0.5), ylim=(-3, 103))
        axes.spines[["top", "right"]].set_visible(False)
    charts.draw_floors(panels[0], pixels.levels(floors))
    handles, labels = panels[0].get_legend_handles_labels()
    if labels := names + labels[len(names) :]:
        lettering.legend(
            result, handles, labels, loc="outside upper center", ncols=across, fontsize=9
        )
    return result


def _summary(rows: Rows) -> str:
    share = f" ({pixels.share(rows):.0%})" if len(pixels.shares(rows)) else ""
    return paired.percent(rows) + share
