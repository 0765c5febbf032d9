"""What frozen models make of a log's episodes, beside what its true values and pixels give."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import compress

import numpy as np
import torch
from torch import Tensor

from wm_agents.actions import one_hot_parts
from wm_agents.networks.pixels import PixelNetworks
from wm_bench.audits.logs import clips as clipping
from wm_bench.audits.logs import places, scores
from wm_bench.audits.logs.clips import Clips
from wm_bench.audits.logs.scores import Plans, RollOut, Score
from wm_bench.audits.logs.subject import encoded, roll_out, unseen
from wm_bench.audits.settings import LogSettings
from wm_bench.audits.subject import Subject
from wm_bench.audits.words import distinct
from wm_bench.cell import Cell
from wm_bench.measures.probes import DRAWS, noise
from wm_bench.pixels.recipes import STOCK
from wm_bench.runs.rows import Rows
from wm_bench.worlds.logs import added, held_out
from wm_bench.worlds.logs.survey import Survey, survey
from wm_envs.datasets import Dataset
from wm_envs.nuisance import Nuisance, Patch

TRUE_VALUES, PIXELS, RANDOM = "true-values", "pixels", "random-encoder"
"""What a latent is set beside. They are the variants of those rows."""
SIDE = STOCK.data.size
"""Of the frames that the last two get."""
FEWEST_PLANS = 48

Scores = dict[str, Score]


@dataclass
class Log:
    dataset: Dataset
    added: Nuisance = field(default_factory=Patch)
    """What all its frames are shown under."""

    @cached_property
    def found(self) -> Survey:
        return survey(self.dataset)

    @cached_property
    def marks(self) -> list[str]:
        return held_out.marks(self.dataset)


class Sample:
    """Clips of a log, and the scores of any latents of them."""

    def __init__(self, log: Log, clips: Clips, scored: int, seed: int) -> None:
        """Only the first `scored` clips are scored. The others help to fit the probes."""
        self.log, self.every, self.clips, self.seed = log, clips, clips.first(scored), seed
        self.scored, self.groups = slice(scored), self.clips.groups
        self.episodes, self.fitted_episodes = (len({*own.episodes}) for own in (self.clips, clips))
        self.moves = self._moves(clips.actions)
        """(clips, steps, m), within about ±1 or one-hot."""
        blocks = clips.steps.shape[1] - 1
        self.blocks = self.moves[:, -blocks * clips.block :].unflatten(1, (blocks, -1))
        """Those within the clips."""
        states = np.empty((*clips.steps.shape, 0)) if clips.states is None else clips.states
        whole, names = np.all(np.isfinite(states), (0, 1)), distinct(log.dataset.names)
        useful = whole & (states[:scored] != states[0, 0]).any((0, 1))
        self.names, self.broken = ([*compress(names, own.tolist())] for own in (useful, ~whole))
        """Of the true values that are probed, and of those that hold NaN or infinity."""
        states = states[..., useful]
        self.values = torch.from_numpy((states - states.mean((0, 1))) / states.std((0, 1))).float()
        """The true values that vary, standardised."""
        self.lasting = self.values[..., self.values.diff(dim=1).square().mean((0, 1)) < 1]
        """Those that last for a block, and so stand in for a latent. A frame shows no velocity."""

    @property
    def why_no_actions(self) -> str:
        """Why the actions tell nothing, if they do not."""
        if not self.log.dataset.action_names:
            return "the log has no actions"
        if self.blocks.shape[1] < 2:
            return f"its episodes are shorter than two blocks of {self.clips.block} steps"
        if not self.blocks.flatten(1, 2).diff(dim=1).any():
            return "the actions do not change within episodes"
        return ""

    def scores(self, latents: Tensor, probed: bool = True) -> Scores:
        """Of `every` clip's latents, those that need no predictor; none with too few episodes."""
        if self.episodes < held_out.FEWEST:
            return {}
        found = {"episode_share": scores.episode_share(latents[self.scored], self.groups)}
        given = self.every.groups, self.seed, self.scored
        if not self.why_no_actions:
            found["action_r2"] = scores.action_r2(latents, self.blocks, *given)
        if probed and self.names:
            read = scores.values_r2(latents, self.values, self.names, *given)
            found |= {f"r2_{name}": own for name, own in read.items()}
        return found

    @property
    def has_rivals(self) -> bool:
        """With fewer plans to draw from, many rivals would be the same, and chance higher."""
        return (self.log.dataset.lengths - self._plan_steps + 1).clip(min=0).sum() >= FEWEST_PLANS

    @property
    def _plan_steps(self) -> int:
        return 1 + (self.blocks.shape[1] - 1) * self.clips.block

    def choice(self, costs: RollOut) -> Score:
        logged = Plans(self.moves[self.scored, -self._plan_steps :], self.clips.episodes)
        labels = one_hot_parts(self.log.found.actions)
        return scores.action_choice(costs, logged, self._others, labels, self.seed)

    @cached_property
    def _others(self) -> Plans:
        actions, episodes = clipping.plans(self.log.dataset, self._plan_steps, self.seed)
        return Plans(self._moves(actions), episodes)

    def _moves(self, actions: np.ndarray) -> Tensor:
        count, steps, width = actions.shape
        moves = self.log.found.actions.to_model(actions.reshape(count * steps, width))
        return torch.from_numpy(moves).unflatten(0, (count, steps))

    def true_choice(self, memory: int) -> Scores:
        """What a model that remembers so many blocks could reach, if the true values tell."""
        if not self.true_values:
            return {}
        moves = self.moves[:, -(self.blocks.shape[1] + memory) * self.clips.block :]
        costs = scores.linear_roll_out(self.lasting, moves, self.clips.block, self.every.groups)
        return {"action_choice": self.choice(costs)}

    @cached_property
    def true_values(self) -> Scores:
        return self.scores(self.lasting, probed=False) if self.lasting.shape[-1] else {}

    @cached_property
    def untrained(self) -> dict[str, Scores]:
        found = {}
        if self.log.dataset.frame:
            frames = torch.from_numpy(self.every.seen[SIDE])
            with torch.random.fork_rng([]):
                torch.manual_seed(self.seed)
                median = frames[:, 0].median(0).values
                encoder = PixelNetworks(median, 1, STOCK.networks).encoder(False)
            encoder.eval().requires_grad_(False)
            found[PIXELS] = self.scores(frames.flatten(2).float())
            found[RANDOM] = self.scores(torch.cat([*map(encoder, frames.split(64))]))
        return found


@dataclass
class Findings:
    """Of one model."""

    subject: Subject
    sample: Sample
    held_out: bool
    """Whether it is known not to have trained on the sample's episodes."""
    latents: Tensor
    scores: Scores
    true_values: Scores
    """The same scores, with the log's true values for a latent."""
    shares: Scores = field(default_factory=dict)
    """By the name of each nuisance that was added."""
    maps: places.Maps | None = None

    @property
    def is_blind(self) -> bool:
        return bool((self.latents == self.latents[0, 0]).all())

    @property
    def beside(self) -> dict[str, Scores]:
        """The scores of what needs no training."""
        found = {TRUE_VALUES: self.true_values} | self.sample.untrained
        return {name: own for name, own in found.items() if own}

    def rows(self) -> Rows:
        """An interval's ends are the metrics low_NAME and high_NAME."""
        sample, log = self.sample, self.sample.log.dataset.path.name
        cell = Cell("audit", log, "recorded", self.subject.name, "full", "", sample.seed)
        found = {cell: self.scores}
        found |= {replace(cell, variant=name): own for name, own in self.beside.items()}
        for name, share in self.shares.items():
            found[replace(cell, condition=name)] = {"nuisance_share": share}
        metrics = {
            cell: {
                f"{end}{name}": value
                for name, score in own.items()
                for end, value in zip(("", "low_", "high_"), score, strict=True)
                if np.isfinite(value)
            }
            for cell, own in found.items()
        }
        metrics[cell] |= {"episodes": sample.episodes, "held_out": int(self.held_out)}
        return Rows(metrics)


@torch.no_grad()
def measure(
    subjects: Sequence[Subject],
    log: Log,
    settings: LogSettings,
    seed: int,
    tell: Callable[[str], None] = lambda _: None,
) -> list[Findings]:
    """The scores. Models of one block are given the same clips, which are decoded once."""
    dataset, found = log.dataset, {}
    episodes, known = unseen(subjects, log.marks)
    usual = clipping.room(dataset.lengths[episodes])
    blocks = [_block(own, settings, usual) for own in subjects]
    for block in dict.fromkeys(blocks):
        members = {n: own for n, own in enumerate(subjects) if blocks[n] == block}
        sides = (
            {SIDE, *(own.agent.size for own in members.values())}
            if dataset.frame
            else {dataset.width}
        )
        memory = max(own.agent.planner.memory for own in members.values())
        placed = clipping.place(dataset.lengths, episodes, block, settings.clips, seed)
        tell(f"reading {placed[1].size:,} observations of {dataset.path.name}")
        clips = clipping.read(dataset, *placed, sides, memory, log.added)
        sample = Sample(log, clips, int(np.isin(clips.episodes, episodes).sum()), seed)
        for number, subject in members.items():
            tell(f"scoring {subject.name}")
            found[number] = _scored(subject, sample, known[number])
    return [found[number] for number in range(len(subjects))]


@torch.no_grad()
def look_closer(
    findings: Findings, nuisances: Mapping[str, Nuisance], settings: LogSettings
) -> None:
    """Add what would fool the model, and where it looks."""
    agent, sample = findings.subject.agent, findings.sample
    frames, encode = sample.clips.seen[agent.size], partial(encoded, agent)
    count = min(settings.share_frames, frames.shape[0] * frames.shape[1])
    spread = np.linspace(0, frames.shape[0] * frames.shape[1] - 1, count, dtype=int)
    clips, moments = np.divmod(spread, frames.shape[1])
    groups = np.unique(sample.groups[clips], return_inverse=True)[1]
    for name, nuisance in nuisances.items():
        values = nuisance.sample(DRAWS * count, 0, sample.seed + 1).reshape(DRAWS, count, -1)
        draws = [encode(added.shown(frames[clips, moments], nuisance, own)) for own in values]
        findings.shares[name] = scores.nuisance_share(torch.stack(draws, 1), groups)
    if sample.episodes >= held_out.FEWEST and not findings.is_blind:
        amounts = min(settings.map_cells, agent.size), settings.map_pairs, sample.seed
        findings.maps = places.maps(encode, frames, findings.latents, sample.groups, *amounts)


def _block(subject: Subject, settings: LogSettings, usual: int) -> int:
    """A predictor's own, unless the episodes cannot hold even one."""
    if subject.plans and subject.agent.planner.block <= usual:
        return subject.agent.planner.block
    return max(min(settings.block, usual // 2), 1)


def _scored(subject: Subject, sample: Sample, known: bool) -> Findings:
    agent, clips = subject.agent, sample.every
    seen = clips.seen[agent.size]
    rows = seen.reshape(-1, *seen.shape[2:])
    if noisy := noise(partial(encoded, agent, rows[:: -(-len(rows) // DRAWS)])):
        raise ValueError(f"{subject.name}: {noisy}")
    latents = encoded(agent, rows).unflatten(0, seen.shape[:2])
    found, true_values = sample.scores(latents), sample.true_values
    predicts = subject.plans and agent.planner.block == clips.block
    if "action_r2" in found and predicts and sample.has_rivals:
        costs = roll_out(agent, clips, latents, sample.moves, sample.log.found.actions)
        found = {"action_choice": sample.choice(costs)} | found
        true_values = sample.true_choice(agent.planner.memory) | true_values
    return Findings(subject, sample, known, latents[sample.scored], found, true_values)
