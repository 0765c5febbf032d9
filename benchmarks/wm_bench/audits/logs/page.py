"""The page of an audit on a log, and its table of scores."""

from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps
from PIL import Image, ImageDraw, ImageOps

from wm_bench.audits.logs import places
from wm_bench.audits.logs.measuring import Findings, Sample, Scores
from wm_bench.audits.logs.scores import RIVALS, Score
from wm_bench.audits.logs.verdict import BESIDE, judged, lead, shown, verdict
from wm_bench.report import charts, gallery, lettering
from wm_bench.report.entries import Entry
from wm_bench.report.html import Part
from wm_bench.report.section import Picture, Section, Table
from wm_bench.report.text import listed
from wm_bench.worlds.logs import added
from wm_envs.datasets.names import counted

WIDE, LETTERS = 288, 19
"""In pixels: a frame on the page, and the font below it."""
PAIRS = 3
"""Whose own maps are shown."""
MASKED = 6
"""Frames whose masks are shown."""
CELL = "{} [{},\N{NO-BREAK SPACE}{}]"
"""A score in the table. Its interval does not break across lines."""
MEANINGS = (
    f"action_choice: how often the model rates the logged actions above {RIVALS} other plans, by "
    "how near they end to the frame that followed. action_r2: a probe's R² for an action, from the "
    "latents before and after it. episode_share: the share of the variance that lies between "
    "episodes. nuisance_share: the share that a nuisance causes once we add it. r2_NAME: a "
    "probe's R² for that true value; 1 is perfect, and 0 no better than its mean. In brackets are "
    "95% intervals over episodes."
)


def parts(everyone: Sequence[Findings]) -> list[Part]:
    """One for each model. Several are first set side by side."""
    note = f"Audit · seed {everyone[0].sample.seed}"
    if len(everyone) == 1:
        return [Part("audit", _section(everyone[0]), note)]
    each = [Part(f"model-{n}", _section(own), note) for n, own in enumerate(everyone, 1)]
    return [Part("audit", _comparison(everyone), note), *each]


def table(everyone: Sequence[Findings]) -> Table:
    """A column for each model, and for what they are set beside."""
    beside = max(everyone, key=lambda own: len(own.true_values)).beside
    columns = [(own.subject.name, _all_scores(own)) for own in everyone]
    columns += [(BESIDE[name], own) for name, own in beside.items()]
    names = dict.fromkeys(name for _, own in columns for name in own)
    body = [
        [name, *(_entry(own[name]) if name in own else "" for _, own in columns)]
        for name in sorted(
            names, key=lambda name: (name.startswith("r2_"), name != "action_choice")
        )
    ]
    return Table("scores", ["Score", *(name for name, _ in columns)], body, MEANINGS)


def _entry(score: Score) -> Entry:
    interval = (entry := shown(score)).interval
    return Entry(CELL.format(*interval), entry.values, interval) if interval else entry


def _all_scores(findings: Findings) -> Scores:
    shares = {f"nuisance_share, {name}": own for name, own in findings.shares.items()}
    return findings.scores | shares


def _comparison(everyone: Sequence[Findings]) -> Section:
    outcomes = {True: "Likely to fail", False: "No sign of failing", None: "Not known"}
    said = []
    for outcome, words in outcomes.items():
        if names := [own.subject.name for own in everyone if judged(own) is outcome]:
            said.append(f"{words}: {listed(names)}.")
    shared = {name: 0.0 for name in everyone[0].scores if all(name in o.scores for o in everyone)}
    if score := lead(shared):
        ranked = sorted(everyone, key=lambda own: -own.scores[score].value)
        each = [f"{own.subject.name} {shown(own.scores[score])}" for own in ranked]
        said.append(f"By {score}: {listed(each)}.")
    alike = all(own.sample is everyone[0].sample for own in everyone)
    introduction = (
        "All get the same frames."
        if alike
        else ("The models step by different blocks, and so get other frames of the same episodes.")
    )
    return Section("Side by side", " ".join(said), introduction, [table(everyone)])


def _section(findings: Findings) -> Section:
    sample, name = findings.sample, findings.subject.name
    log, (clips, frames) = sample.log, sample.clips.steps.shape
    introduction = [
        f"The model is frozen. It sees {clips:,} clips of {frames} frames, {sample.clips.block} "
        f"steps apart, from {sample.episodes} episodes"
        + (" that its training held out." if findings.held_out else "."),
        *findings.subject.notes,
    ]
    if others := sample.fitted_episodes - sample.episodes:
        introduction.append(f"Clips of {counted(others, 'other episode')} help to fit the probes.")
    if log.added.varies:
        introduction.append(f"The nuisance {log.added.name} is added to all of them.")
    blocks: list[Picture | Table] = [table([findings]), *_masks(findings)]
    if findings.maps:
        blocks.append(_map(findings.maps, sample))
    if clips > 1 and not findings.is_blind:
        blocks.append(_neighbours(findings))
    title = f"{name} on {log.dataset.path.name}"
    return Section(title, verdict(findings), " ".join(introduction), blocks)


def _masks(findings: Findings) -> list[Picture]:
    """One, if the model has a mask."""
    agent = findings.subject.agent
    seen = findings.sample.clips.seen[agent.size]
    frames = seen[:: -(-len(seen) // MASKED), seen.shape[1] // 2]
    if (masks := gallery.erased(agent.model, frames)) is None:
        return []
    figure = charts.film({"a frame": [*frames], "its mask": [*masks]}, [""] * len(frames), 1.2)
    return [Picture("masks", figure, gallery.MASKS)]


def _map(maps: places.Maps, sample: Sample) -> Picture:
    pairs = [[_frame(sample, clip, 0) for clip in pair] for pair in maps.clips[:PAIRS].tolist()]
    strips = {
        "a frame": [_labelled(*own) for own, _ in pairs],
        "another episode": [_labelled(*other) for _, other in pairs],
        "what tells\nthem apart": [
            _labelled(_heated(own[0], heat), "")
            for (own, _), heat in zip(pairs, maps.heat, strict=False)
        ],
    }
    for strip in strips.values():
        strip.append(np.full_like(strip[0], 255))
    strips["what tells\nthem apart"][-1] = _labelled(
        _heated(pairs[0][0][0], maps.mean), f"mean of {len(maps.heat)} pairs"
    )
    caption = (
        "Where the latent finds what tells episodes apart. Each cell of a frame is taken from the "
        "other episode in turn. Yellow moves the latent furthest towards that episode. A map that "
        "is bright on the table, the wall or the edges shows a nuisance. Each map has its own "
        "scale, so it says where, and episode_share says how much."
    )
    return Picture("map", charts.film(strips, [""] * (len(pairs) + 1), 1.9), caption)


def _neighbours(findings: Findings) -> Picture:
    sample, clips = findings.sample, findings.sample.clips
    found = places.neighbours(findings.latents, clips.episodes, clips.steps, sample.seed)
    frames = [[_labelled(*_frame(sample, *each)) for each in own] for own in found.tolist()]
    labels = ["a frame", "its nearest", "the second", "the third"]
    strips = dict(zip(labels, zip(*frames, strict=True), strict=False))
    caption = (
        "The frames that the latent takes for nearest neighbours, other than those just before or "
        "after. A sound latent finds the same pose, in any episode. One that holds a nuisance "
        "finds the same episode, or the same light, in any pose."
    )
    return Picture("neighbours", charts.film(strips, [""] * len(found), 1.65), caption)


def _frame(sample: Sample, clip: int, moment: int) -> tuple[Image.Image, str]:
    """In its own shape, and where it is in the log."""
    log, number = sample.log, int(sample.clips.episodes[clip])
    steps = sample.clips.steps[clip, moment : moment + 1]
    stored = log.dataset.part(number, int(steps[0]), int(steps[0])).observations
    image = Image.fromarray(added.throughout(stored, log.added, number, steps)[0])
    method = Image.Resampling.NEAREST if max(image.size) < WIDE else Image.Resampling.BOX
    return ImageOps.contain(image, (WIDE, WIDE), method), log.dataset.layout.place(number, steps[0])


def _heated(image: Image.Image, heat: np.ndarray) -> Image.Image:
    colours = colormaps["inferno"](heat.clip(min=0) / max(heat.max(), 1e-30), bytes=True)[..., :3]
    cells = Image.fromarray(colours).resize(image.size, Image.Resampling.NEAREST)
    return Image.blend(image.convert("L").convert("RGB"), cells, 0.7)


def _labelled(image: Image.Image, label: str) -> np.ndarray:
    side = WIDE + 3 * LETTERS // 2
    panel, top = Image.new("RGB", (side, side), "white"), (WIDE - image.height) // 2
    panel.paste(image, ((side - image.width) // 2, top))
    place = side // 2, top + image.height + 3
    ImageDraw.Draw(panel).text(place, label, "black", lettering.font(LETTERS), "ma")
    return np.asarray(panel)
