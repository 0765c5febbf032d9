"""What the reports of the experiments on pixels share. A group is one agent over its seeds."""

import math
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from wm_bench import stats
from wm_bench.measures.floors import CHANCE
from wm_bench.pixels.tasks import World
from wm_bench.report import charts, entries
from wm_bench.report.entries import Entry, number
from wm_bench.report.section import LABELS, MOST_SEEDS, Picture, Table
from wm_bench.report.text import listed
from wm_bench.runs.rows import Rows

OVER_SEEDS = "A number is a mean over seeds. Its interval is Student's, and needs two seeds."


def references(rows: Rows, names: Sequence[str]) -> dict[str, Rows]:
    """Those reference agents by their labels, with one cell a seed: they never see the patch."""
    found = {}
    for name in rows.present("objective", names):
        own = rows.where(objective=name)
        found[LABELS[name]] = own.select({*{cell.seed: cell for cell in own}.values()}.__contains__)
    return found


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


def floor_sentence(floors: Mapping[str, Rows]) -> str:
    if not floors:
        return "No floor has been measured."
    rates = [f"{label.lower()} {rows.mean('success'):.0%}" for label, rows in floors.items()]
    return f"With no model: {listed(rates)}."


def floor_verdict(models: Mapping[str, Rows], floors: Mapping[str, Rows]) -> str:
    """The floors, and which models are not above them under any condition."""
    level, low = max((interval(rows)[1] for rows in floors.values()), default=-1), []
    for label, rows in models.items():
        conditions = {cell.condition for cell in rows}
        if all(interval(rows.where(condition=name))[0] <= level for name in conditions):
            low.append(label)
    if not low:
        return floor_sentence(floors)
    are, their = ("are", "their") if len(low) > 1 else ("is", "its")
    caveat = f"{listed(low)} {are} not clearly above the floor, so {their} success says little."
    return f"{floor_sentence(floors)} {caveat}"


def interval(rows: Rows) -> tuple[float, float]:
    return stats.success_interval(rows.values("success"), rows.values("tasks"))


def success(rows: Rows | None, ends_style: str = "") -> Entry:
    """In per cent, with its interval."""
    if not rows:
        return entries.estimate(math.nan, math.nan, math.nan, "")
    return entries.estimate(rows.mean("success"), *interval(rows), ".1f", 100, ends_style)


def share_entry(rows: Rows) -> Entry:
    return entries.mean(shares(rows), limits=(0, 1))


def _bar(label: str, rows: Rows) -> charts.Bar:
    low, high = interval(rows)
    rates, text = 100 * rows.values("success"), f"{rows.mean('success'):.0%}"
    is_reference = bool(rows.where(form="reference"))
    return charts.Bar(label, rates, text, is_reference, (100 * low, 100 * high))


def success_picture(
    panels: Mapping[str, Mapping[str, Rows]], name: str = "success", corner: str = "Model"
) -> Picture:
    """`panels` are groups, by a title. `corner` says what the groups are."""
    bars = {title: [_bar(*group) for group in own.items()] for title, own in panels.items()}
    labels = dict.fromkeys(label for own in panels.values() for label in own)
    body = [[label, *(success(own.get(label)) for own in panels.values())] for label in labels]
    header = [corner, *(title.replace("\n", ", ") or "Success" for title in panels)]
    return Picture(
        name,
        charts.bars(bars, "tasks solved (%)", limit=100),
        "Planning to held-out goal images, with 95% intervals. With one seed the interval covers "
        "the draw of tasks alone; with several, each is a dot, and it covers that of seeds too.",
        Table(name, header, body, "Tasks solved in per cent."),
    )


def probe_picture(groups: Mapping[str, Rows], corner: str = "Model") -> Picture:
    found = (name for rows in groups.values() for own in rows.metrics.values() for name in own)
    probes = {name: name[3:].replace("_", " ") for name in found if name.startswith("r2_")}
    probes.pop("r2_patch", None)
    columns = [*probes.values(), "nuisance's share\nof the latent"]
    probed = "the held-out R² of a probe for each state variable, and " if probes else ""
    caption = f"What the latent kept: {probed}the nuisance's share of the latent's variance."
    body = [
        [
            label,
            *(entries.mean(rows.values(name), limits=(-math.inf, 1)) for name in probes),
            share_entry(rows),
        ]
        for label, rows in groups.items()
    ]
    header = [corner, *probes.values(), "Nuisance's share"]
    table = Table("kept", header, body, f"{caption} {OVER_SEEDS}")
    return charts.shaded(table, columns, caption, cell_width=1.2)


def table(groups: Mapping[str, Rows], world: World) -> Table:
    subsets = world.tasks.subsets
    lines = [{"Model": label} | _figures(rows, subsets) for label, rows in groups.items()]
    caption = "Training time is the mean for one model."
    for name, meaning in subsets.items():
        if any(rows.having(f"success_{name}") for rows in groups.values()):
            caption += f" “{name.capitalize()}” are the tasks in which {meaning}."
    body = [[*line.values()] for line in lines]
    return Table("results", [*lines[0]] if lines else [], body, caption)


def _figures(rows: Rows, subsets: Iterable[str]) -> dict[str, str]:
    """A line of the table, by its headers. A page leaves out a column that is empty."""
    low, high = interval(rows)
    ends = {"Success low": low, "Success high": high}
    line = {
        "Success": number(rows.mean("success"), ".1%"),
        "95% interval": Entry(f"{100 * low:.1f} to {high:.1%}", ends),
    }
    for name in subsets:
        rates, counts = rows.values(f"success_{name}"), rows.values(f"tasks_{name}")
        tasks = int(counts.sum())
        rate = number(rates @ counts / tasks if tasks else math.nan, ".1%", f" of {tasks}")
        line[f"Success, {name}"] = rate.beside({"{} tasks": tasks})
    seconds, steps = rows.mean("train_seconds"), rows.mean("train_steps")
    peak = max(rows.values("peak_gpu_bytes"), default=math.nan)
    return {
        **line,
        "By seed (%)": _by_seed(rows),
        "Tasks a seed": number(rows.mean("tasks"), ".0f"),
        "Training": training_time(seconds),
        "Steps": number(steps, ",.0f"),
        "Steps a second": number(steps / seconds, ".1f"),
        "Peak GPU memory": Entry(number(peak / 1e9, ".1f", " GB"), {"Peak GPU bytes": peak}),
    }


def training_time(seconds: float) -> Entry:
    return Entry(number(seconds, ",.0f", " s"), {"Training seconds": seconds})


def _by_seed(rows: Rows) -> Entry:
    found = rows.by_seed("success")
    rates = [f"{100 * rate:.3g}" for rate in found.values()]
    text = ", ".join(rates if len(rates) <= MOST_SEEDS else [*rates[:MOST_SEEDS], "…"])
    return Entry(text, {f"Success, seed {seed}": rate for seed, rate in found.items()})


def loss_pictures(groups: Mapping[str, Rows]) -> list[Picture]:
    """One, unless no cell holds its losses."""
    panels = {}
    for label, rows in groups.items():
        if losses := rows.first_details().get("losses"):
            panels[label] = {n: charts.Curve(*np.transpose(own)) for n, own in losses.items()}
    if not panels:
        return []
    figure = charts.lines(panels, "step", "loss")
    return [Picture("losses", figure, "Each weighted term of the loss, for the first seed.")]
