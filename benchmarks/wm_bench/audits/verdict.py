"""An audit's rows in plain words, and its section of a page."""

from collections.abc import Iterator
from itertools import chain

import numpy as np

from wm_bench import stats
from wm_bench.audits.measuring import FITTED
from wm_bench.audits.settings import AuditSettings
from wm_bench.audits.subject import Subject
from wm_bench.measures import floors
from wm_bench.measures.thresholds import ENTERS, LEAVES
from wm_bench.pixels.tasks import World
from wm_bench.report import films, gallery, pixels
from wm_bench.report.section import Picture, Section, Table, Video, listed
from wm_bench.runs.rows import Rows
from wm_envs.nuisance import PATCHES

NOTICES = 0.02
"""The patch's least share of the latent for that word."""
KEPT, LOST = 0.8, 0.5
"""A value is kept from the first R² up, and lost below the second."""
POINTS = 0.1
"""Of success, below which a difference is not called one."""
ADVICE = (
    "The eraser keeps such a patch out of a model that trains here: give train or run "
    "--set tunings.jepa.losses.erase=true, or Mine.erase=true for your class Mine. "
    "docs/remedies.md has more."
)


def verdict(rows: Rows, subject: Subject, world: World, scenes: int) -> str:
    grey, stable = (rows.where(form="full", condition=name) for name in ("grey", "stable"))
    if not np.any(stable.first_details()["saliency"]) and not pixels.shares(rows).any():
        return f"{subject.name} sees nothing: its latent is the same for every frame."
    said = _patch(stable, subject.name), _values(grey, stable, scenes)
    return " ".join([*_further(rows, subject.name), *said, _success(rows, subject, world)])


def _further(rows: Rows, name: str) -> Iterator[str]:
    """A sentence for each nuisance but the three patches, from the largest share down."""
    own = rows.where(form="full").select(lambda cell: cell.condition not in PATCHES)
    for cell in sorted(own, key=lambda cell: -pixels.share(own.where(condition=cell.condition))):
        under = own.where(condition=cell.condition)
        share, solved = pixels.share(under), ""
        if under.having("success"):
            solved = f", and it solves {under.mean('success'):.0%} of the tasks under it"
        yield (
            f"{name} {_does(share)} the nuisance {gallery.title(under)}, which makes up "
            f"{share:.1%} of how its latent varies{solved}."
        )


def _does(share: float) -> str:
    return "looks at" if share >= ENTERS else "notices" if share >= NOTICES else "ignores"


def _patch(stable: Rows, name: str) -> str:
    share = stable.mean("patch_share")
    advice = f" {ADVICE}" if share >= ENTERS else ""
    return (
        f"{name} {_does(share)} the patch. A square of colour that covers 0.3% of the frame, and "
        f"has no bearing on the task, makes up {share:.1%} of how its latent varies.{advice}"
    )


def _values(grey: Rows, stable: Rows, scenes: int) -> str:
    (plain,), (coloured,) = grey.metrics.values(), stable.metrics.values()
    probes = {key: key[3:].replace("_", " ") for key in plain if key.startswith("r2_")}
    groups = {
        "{} well": [name for key, name in probes.items() if plain[key] >= KEPT],
        "{} in part": [name for key, name in probes.items() if LOST <= plain[key] < KEPT],
        "little or nothing of {}": [name for key, name in probes.items() if plain[key] < LOST],
    }
    said = [words.format(listed(names)) for words, names in groups.items() if names]
    if not said:
        return "This world tells no true state, so there are no probes of it."
    hurt = [
        name for key, name in probes.items() if max(coloured.get(key, 1), 0) < plain[key] - LEAVES
    ]
    blurs = f" A coloured patch makes {listed(hurt)} harder to read." if hurt else ""
    return f"Given {scenes:,} scenes with the grey patch, probes read {'; '.join(said)}.{blurs}"


def _success(rows: Rows, subject: Subject, world: World) -> str:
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
    return f"{start} solves {solved}. {pixels.floor_sentence(beside)} {meaning} {warning}".strip()


def _clearly_above(high: float, low: float, tasks: float) -> bool:
    """By `POINTS`, and with 95% intervals that do not overlap."""
    upper, lower = (stats.wilson(round(rate * tasks), round(tasks)) for rate in (high, low))
    return high - low > POINTS and upper[0] > lower[1]


def section(rows: Rows, subject: Subject, world: World, settings: AuditSettings) -> Section:
    groups = {name: rows.where(form="full", condition=name) for name in PATCHES}
    looks = {"grey": groups["grey"], "coloured": groups["stable"]}
    others = [cell.condition for cell in rows.where(form="full") if cell.condition not in PATCHES]
    further = {name: rows.where(form="full", condition=name) for name in others}
    blocks: list[Picture | Video | Table] = [
        *films.saliency_pictures(looks, world),
        *gallery.pictures(rows.where(form="full"), others),
        pixels.probe_picture(looks | further),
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
        everyone = groups | further | pixels.references(rows, world.tasks.floors)
        planner = settings.planner
        blocks += [pixels.success_picture({"": everyone}), *films.plan_videos(groups, world)]
        introduction += [
            world.tasks.rule,
            f"There are {settings.tasks} tasks, and the planner tries {planner.samples} plans in "
            f"each of {planner.iterations} rounds.",
        ]
    return Section(
        f"{subject.name} in {world.title}",
        verdict(rows, subject, world, settings.scenes),
        " ".join([*introduction, *subject.notes]),
        blocks,
    )


def _table(groups: dict[str, Rows]) -> Table:
    names = dict.fromkeys(key for own in groups.values() for key in chain(*own.metrics.values()))
    body = [
        [name, *(f"{own.mean(name):z.3g}" if own.having(name) else "" for own in groups.values())]
        for name in names
    ]
    caption = (
        "r2_NAME is a probe's held-out R² for that value: 1 is perfect, and 0 no better than its "
        "mean. patch_share is the share of the latent's variance that the patch's colour causes, "
        "nuisance_share the same for any other nuisance, and patch_saliency the patch's share of "
        "the saliency maps."
    )
    return Table(["Metric", *groups], body, caption)
