"""What the reports of the experiments on pixels share. A group is one agent over its seeds."""

import math
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure

from wm_bench import stats
from wm_bench.measures.floors import CHANCE
from wm_bench.pixels.tasks import World
from wm_bench.report import charts, paired
from wm_bench.report.section import LABELS, MOST_SEEDS, Picture, Table, listed
from wm_bench.runs.rows import Rows


def references(rows: Rows, names: Sequence[str]) -> dict[str, Rows]:
    """Those reference agents by their labels, with one cell a seed: they never see the patch."""
    found = {}
    for name in rows.present("objective", names):
        own = rows.where(objective=name)
        found[LABELS[name]] = own.select({*{cell.seed: cell for cell in own}.values()}.__contains__)
    return found


def levels(floors: Mapping[str, Rows]) -> dict[str, float]:
    """In per cent."""
    return {label: 100 * rows.mean("success") for label, rows in floors.items()}


def chance(rows: Rows) -> dict[str, float]:
    """The mean success of the floors that know nothing of the goal."""
    ran = rows.having("success").present("objective", CHANCE)
    return {name: rows.where(objective=name).mean("success") for name in ran}


def shares(rows: Rows) -> np.ndarray:
    """For each model, the share of its latent that its nuisance has, be that a patch or not."""
    found = (own.get("nuisance_share", own.get("patch_share")) for own in rows.metrics.values())
    return np.array([own for own in found if own is not None])


def share(rows: Rows) -> float:
    """Their mean, or NaN."""
    return float(own.mean()) if len(own := shares(rows)) else math.nan


def nuisance_word(groups: Iterable[Rows]) -> str:
    return "nuisance" if any(rows.having("nuisance_share") for rows in groups) else "patch"


def floor_sentence(floors: Mapping[str, Rows]) -> str:
    if not floors:
        return "This folder has no floors yet; running it again adds them."
    rates = [f"{label.lower()} {rate:.0f}%" for label, rate in levels(floors).items()]
    return f"With no model: {listed(rates)}."


def floor_caveat(best: Mapping[str, Rows], floors: Mapping[str, Rows]) -> list[str]:
    """One, if some models have nothing to lose. `best` are the cells where they do best."""
    level = max((interval(rows)[1] for rows in floors.values()), default=-1)
    if not (low := [label for label, rows in best.items() if rows and interval(rows)[0] <= level]):
        return []
    are, their = ("are", "their") if len(low) > 1 else ("is", "its")
    return [f"{listed(low)} {are} not clearly above the floor, so {their} success says little."]


def floor_lines(floors: Mapping[str, Rows], header: Sequence[str]) -> list[list[str]]:
    """For a table whose second column is a success."""
    blanks = [""] * (len(header) - 2)
    return [[label, paired.percent(rows), *blanks] for label, rows in floors.items()]


def bars_over_floors(
    panels: Mapping[str, Sequence[charts.Bar]], floors: Mapping[str, Rows]
) -> Figure:
    below = [bar(label, rows) for label, rows in floors.items()]
    together = {title: [*bars, *below] for title, bars in panels.items()}
    return charts.bars(together, "tasks solved (%)", limit=100)


def interval(rows: Rows) -> tuple[float, float]:
    return stats.success_interval(rows.values("success"), rows.values("tasks"))


def _is_reference(rows: Rows) -> bool:
    return bool(rows.where(form="reference"))


def bar(label: str, rows: Rows) -> charts.Bar:
    low, high = interval(rows)
    rates, text = 100 * rows.values("success"), f"{rows.mean('success'):.0%}"
    return charts.Bar(label, rates, text, _is_reference(rows), (100 * low, 100 * high))


def success_picture(groups: Mapping[str, Rows]) -> Picture:
    bars = [bar(label, rows) for label, rows in groups.items()]
    return Picture(
        "success",
        charts.bars({"": bars}, "held-out tasks solved (%)", limit=100),
        "Planning to goal images, with 95% intervals. With one seed the interval covers the draw "
        "of tasks alone; with several, each is a dot, and it covers the draw of seeds too.",
    )


def probe_picture(groups: Mapping[str, Rows]) -> Picture:
    found = (name for rows in groups.values() for own in rows.metrics.values() for name in own)
    probes = {name: name[3:].replace("_", " ") for name in found if name.startswith("r2_")}
    probes.pop("r2_patch", None)
    values = [[*map(rows.mean, probes), share(rows)] for rows in groups.values()]
    cause = nuisance_word(groups.values())
    columns = [*probes.values(), f"{cause}'s share\nof the latent"]
    probed = "the held-out R² of a probe for each state variable, and " if probes else ""
    return Picture(
        "kept",
        charts.grid([*groups], columns, values, cell_width=1.15),
        f"What the latent kept: {probed}the {cause}'s share of the latent's variance.",
    )


def table(groups: Mapping[str, Rows], world: World) -> Table:
    body = []
    for label, rows in groups.items():
        low, high = interval(rows)
        seconds, steps = rows.mean("train_seconds"), rows.mean("train_steps")
        body.append(
            [
                label,
                f"{rows.mean('success'):.1%}",
                f"{100 * low:.1f} to {high:.1%}",
                _by_seed(rows),
                f"{rows.mean('tasks'):.0f}",
                "" if math.isnan(seconds) else f"{seconds:.0f} s",
                "" if math.isnan(steps) else f"{steps:,.0f}",
                "" if math.isnan(steps + seconds) else f"{steps / seconds:.1f}",
            ]
        )
    header = ["", "Success", "95% interval", "By seed (%)", "Tasks a seed", "Training", "Steps"]
    header.append("Steps a second")
    peaks = [rows.values("peak_gpu_bytes") for rows in groups.values()]
    if any(map(len, peaks)):
        header.append("Peak GPU memory")
        for line, peak in zip(body, peaks, strict=True):
            line.append(f"{peak.max() / 1e9:.1f} GB" if len(peak) else "")
    caption = "Training time is the mean for one model."
    for name, meaning in world.tasks.subsets.items():
        if not any(rows.having(f"success_{name}") for rows in groups.values()):
            continue
        header.insert(3, f"Success, {name}")
        for line, rows in zip(body, groups.values(), strict=True):
            rates, counts = rows.values(f"success_{name}"), rows.values(f"tasks_{name}")
            share = (
                f"{rates @ counts / counts.sum():.1%} of {counts.sum():.0f}" if len(rates) else ""
            )
            line.insert(3, share)
        caption += f" “{name.capitalize()}” are the tasks in which {meaning}."
    return Table(header, body, caption)


def _by_seed(rows: Rows) -> str:
    rates = [f"{100 * rate:.3g}" for rate in rows.by_seed("success").values()]
    return ", ".join(rates if len(rates) <= MOST_SEEDS else [*rates[:MOST_SEEDS], "…"])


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
