"""An audit's rows in plain words, and its section of a page."""

from collections.abc import Collection
from itertools import chain

import numpy as np

from wm_bench import stats
from wm_bench.audits.measuring import FITTED
from wm_bench.audits.settings import AuditSettings
from wm_bench.audits.subject import Subject
from wm_bench.audits.words import KEPT, LOST, by_share, does, values_read
from wm_bench.measures import floors
from wm_bench.measures.thresholds import ENTERS, LEAVES
from wm_bench.pixels.tasks import World
from wm_bench.report import films, gallery, pixels
from wm_bench.report.entries import number
from wm_bench.report.section import Picture, Section, Table, Video
from wm_bench.report.text import few, listed
from wm_bench.runs.rows import Rows
from wm_envs.nuisance import PATCHES

POINTS = 0.1
"""Of success, below which a difference is not called one."""
ADVICE = (
    "The eraser keeps such a patch out of a model that trains here: give train or run "
    "--set tunings.jepa.losses.erase=true, with its objective's name, or Mine.erase=true for your "
    "class Mine. docs/guides/remedies.md has more."
)
OTHERS_ADVICE = "Keep such things out of its frames, or use another encoder."


def verdict(rows: Rows, subject: Subject, world: World, scenes: int, asked: Collection[str]) -> str:
    """To ignore a nuisance is no merit in a latent that lacks the task, so that comes before."""
    own, name = rows.where(form="full"), subject.name
    grey, stable = (own.where(condition=each) for each in ("grey", "stable"))
    if not np.any(stable.first_details()["saliency"]) and not pixels.shares(rows).any():
        return f"{name} sees nothing: its latent is the same for every frame."
    shares = {cell.condition: pixels.share(own.where(condition=cell.condition)) for cell in own}
    order = sorted(asked, key=shares.__getitem__, reverse=True)
    each = {which: _nuisance(own.where(condition=which), name) for which in order}
    each["stable"] = _patch(shares["stable"], subject)
    grave = [each.pop(which) for which in [*each] if shares[which] >= ENTERS]
    stock = {which: share for which, share in shares.items() if which not in (*asked, *PATCHES)}
    others = [f"Of the gauntlet's other nuisances, it {by_share(stock)}."] if stock else []
    values, holds = _values(grey, stable, scenes, name)
    said = [*each.values(), *others, values] if holds else [values, *each.values(), *others]
    return " ".join([*grave, *said, _success(rows, subject, world, asked)])


def _nuisance(under: Rows, name: str) -> str:
    share, solved = pixels.share(under), ""
    if under.having("success"):
        solved = f", and it solves {under.mean('success'):.0%} of the tasks under it"
    return (
        f"{name} {does(share)} the nuisance {gallery.title(under)}, which makes up "
        f"{share:.1%} of how its latent varies{solved}."
    )


def _patch(share: float, subject: Subject) -> str:
    advice = ADVICE if subject.trains_here else OTHERS_ADVICE
    return (
        f"{subject.name} {does(share)} the patch. A square of colour that covers 0.3% of the "
        f"frame, and has no bearing on the task, makes up {share:.1%} of how its latent varies."
        + (f" {advice}" if share >= ENTERS else "")
    )


def _values(grey: Rows, stable: Rows, scenes: int, model: str) -> tuple[str, bool]:
    """What the probes read, and whether the latent may be taken to hold some of the task."""
    (plain,), (coloured,) = grey.metrics.values(), stable.metrics.values()
    names = {key: key[3:].replace("_", " ") for key in plain if key.startswith("r2_")}
    if not names:
        return "This world tells no true state, so there are no probes of it.", True
    unsure = [key for key in grey.first_details()["unsure"] if plain[key] < KEPT]
    read = {name: plain[key] for key, name in names.items() if key not in unsure}
    holds, said = max(plain[key] for key in names) >= LOST, []
    if not holds:
        verb = "may hold" if unsure else "holds"
        said.append(f"{model} {verb} little or nothing of the task.")
    if read:
        said.append(
            f"Given {scenes:,} scenes with the grey patch, probes read {values_read(read)}."
        )
    if unsure:
        least = few([names[key] for key in unsure])
        said.append(f"{scenes:,} scenes are too few to judge {least}; --set scenes gives more.")
    if hurt := [
        n for key, n in names.items() if max(coloured.get(key, 1), 0) < plain[key] - LEAVES
    ]:
        said.append(f"A coloured patch makes {few(hurt)} harder to read.")
    return " ".join(said), holds


def _success(rows: Rows, subject: Subject, world: World, asked: Collection[str]) -> str:
    if not (own := rows.where(form="full").having("success")):
        hint = "" if subject.plans else " It has no predictor here; --fit-predictor fits one."
        return f"It was not asked to plan.{hint}"
    rates = {name: own.where(condition=name).mean("success") for name in PATCHES}
    beside = pixels.references(rows, world.tasks.floors)
    tasks, worst = own.mean("tasks"), min(rates.values())
    floor = max(floor.mean("success") for floor in beside.values())
    if not _clearly_above(max(rates.values()), floor, tasks):
        meaning = "That is not clearly above the floor, so it says nothing of the patch."
    elif _clearly_above(rates["grey"], worst, tasks):
        meaning = f"A coloured patch costs it up to {100 * (rates['grey'] - worst):.0f} points."
    else:
        meaning = f"A coloured patch has no clear cost in these {tasks:.0f} tasks."
    start = "With a fitted predictor it" if own.where(variant=FITTED) else "It"
    solved = listed([f"{rate:.0%} under the {name} patch" for name, rate in rates.items()])
    warning = floors.warning(pixels.chance(rows), world.title)
    said = [f"{start} solves {solved}.", pixels.floor_sentence(beside), meaning]
    stock = {cell.condition: own.metrics[cell]["success"] for cell in own}
    if costly := [
        f"{rate:.0%} under {name}"
        for name, rate in sorted(stock.items(), key=lambda item: item[1])
        if name not in (*asked, *PATCHES) and _clearly_above(rates["grey"], rate, tasks)
    ]:
        said.append(f"It falls to {listed(costly)}.")
    return " ".join([*said, warning]).strip()


def _clearly_above(high: float, low: float, tasks: float) -> bool:
    """By `POINTS`, and with 95% intervals that do not overlap."""
    upper, lower = (stats.wilson(round(rate * tasks), round(tasks)) for rate in (high, low))
    return high - low > POINTS and upper[0] > lower[1]


def section(
    rows: Rows, subject: Subject, world: World, settings: AuditSettings, asked: Collection[str]
) -> Section:
    groups = {name: rows.where(form="full", condition=name) for name in PATCHES}
    looks = {"grey": groups["grey"], "coloured": groups["stable"]}
    others = [cell.condition for cell in rows.where(form="full") if cell.condition not in PATCHES]
    further = {name: rows.where(form="full", condition=name) for name in others}
    blocks: list[Picture | Video | Table] = [
        *films.saliency_pictures(looks, world),
        *gallery.pictures(rows.where(form="full"), others),
        pixels.probe_picture(looks | further, "Condition"),
        _table(groups | further),
    ]
    introduction = [
        "The model is frozen, and is shown frames with a patch in one corner. The patch is grey, "
        "or keeps one colour for an episode (stable), or takes a new one at every step "
        "(unpredictable). A single frame cannot tell the last two apart, so they differ only in "
        "planning. A model that ignores the patch here may still take it up if it is trained on "
        "frames that have one, which the experiment stable-token tests."
    ]
    if groups["grey"].having("success"):
        planned = {name: own for name, own in further.items() if own.having("success")}
        everyone = groups | planned | pixels.references(rows, world.tasks.floors)
        planner = settings.planner
        solved = pixels.success_picture({"": everyone}, corner="Condition")
        blocks += [solved, *films.plan_videos(groups, world)]
        introduction += [
            world.tasks.rule,
            f"There are {settings.tasks} tasks, and the planner tries {planner.samples} plans in "
            f"each of {planner.iterations} rounds.",
        ]
    return Section(
        f"{subject.name} in {world.title}",
        verdict(rows, subject, world, settings.scenes, asked),
        " ".join([*introduction, *subject.notes]),
        blocks,
    )


def _table(groups: dict[str, Rows]) -> Table:
    names = dict.fromkeys(key for own in groups.values() for key in chain(*own.metrics.values()))
    body = [[name, *(number(own.mean(name), "z.3g") for own in groups.values())] for name in names]
    caption = (
        "r2_NAME is a probe's held-out R² for that value: 1 is perfect, and 0 no better than its "
        "mean. patch_share is the share of the latent's variance that the patch's colour causes, "
        "nuisance_share the same for any other nuisance, and patch_saliency the patch's share of "
        "the saliency maps."
    )
    return Table("metrics", ["Metric", *groups], body, caption)
