"""Whether some transitions jump as resets do: far, and to where the last state has no say."""

from collections.abc import Iterator
from itertools import chain

import numpy as np

from wm_envs.datasets import names
from wm_envs.datasets.arrays import marks
from wm_envs.datasets.arrays.episodes import SHIFTS
from wm_envs.datasets.arrays.flat import Flat
from wm_envs.datasets.checking.sample import Sample, predicted
from wm_envs.datasets.choice import flag

KEEP = "If the jumps are real, give --jumps keep"
BESIDE = {
    1: ("before-last", "first", "a vector env that resets on the step after an end"),
    -1: ("first", "last", "CleanRL, where `done` marks an episode's first row"),
}
"""By the row of the jump, counted from an episode's marked end."""
MOST_COLUMNS, LONGEST_PERIOD = 64, 5_000
FORESEEN = 0.4
"""A value tells of resets if a prediction leaves less than this share of its variance."""
MEDIAN = 0.45
"""Of a normal variable's square, as a share of its mean."""


class _Moves:
    """How far the observations land from where a linear model expects them, in their variance."""

    def __init__(self, sample: Sample, known: np.ndarray, usual: np.ndarray) -> None:
        """The model is fitted from `known` on the `usual` rows, less those that it fits worst."""
        # A switch always jumps when it moves at all.
        smooth = np.array([len(np.unique(own)) > 2 for own in sample.seen.T])
        self.seen, self.linked, kept = sample.seen[:, smooth | ~smooth.any()], sample.linked, usual
        for _ in range(3):
            self.expected = predicted(self.seen[kept + 1], known, rows=kept)
            self.errors = np.square(self.seen[1:] - self.expected[:-1])
            sizes = (self.errors[usual] / (np.median(self.errors[usual], 0) + 1e-3)).mean(1)
            kept = usual[sizes <= np.quantile(sizes, 0.85)]

    def jump(self, rows: np.ndarray) -> bool:
        """Whether over a third of the values that can be foreseen jump out of these rows."""
        if not 0 < len(rows) <= len(self.linked) / 2:
            return False
        usual = self.errors[np.setdiff1d(self.linked, rows)].mean(0)
        errors, reached, expected = self.errors[rows], self.seen[rows + 1], self.expected[rows]
        unrelated = reached.var(0) + expected.var(0) + np.square((reached - expected).mean(0))
        # A few rows may be far off by chance, but hardly in several values at once.
        bar = (2 + 40 / len(rows) / np.clip((usual < FORESEEN).sum(), 1, 3)) * usual
        far = np.median(errors, 0) > MEDIAN * np.maximum(bar, 0.05)
        jumping = far & (errors.mean(0) > unrelated / 2)
        return bool(3 * jumping.sum() > (jumping | (usual < FORESEEN)).sum())

    def stand_out(self, rows: np.ndarray, others: np.ndarray, usual: np.ndarray) -> bool:
        """A finer test, for rows that a flag marks: whether their errors exceed the others'."""
        sizes = np.log1p(self.errors / (self.errors[usual].mean(0) + 1e-4)).mean(1)
        sizes -= sizes[usual].mean()
        excess = np.median(sizes[rows]) - np.median(sizes[others])
        is_far = sizes[rows].mean() > max(2 * sizes[others].mean(), 0.1)
        is_sure = excess > 7 * sizes[usual].std() / len(rows) ** 0.5
        return bool(is_far and is_sure and self.errors[rows].mean() > 0.1)


def check_ends(sample: Sample) -> None:
    """Refuse if episodes go on smoothly across their cuts, and jump one row beside them."""
    cuts = np.flatnonzero((np.diff(sample.episode) == 1) & (sample.remaining[:-1] == 0))
    cuts = sample.between_links(cuts)
    if (streams := sample.dataset.layout.streams) is not None:
        cuts = cuts[streams[sample.episode[cuts]] == streams[sample.episode[cuts + 1]]]
    inner = np.setdiff1d(sample.linked, [cuts - 1, cuts + 1])
    if not len(cuts) or len(inner) < 10 * sample.seen.shape[1]:
        return
    moves = _Moves(sample, sample.seen, inner)
    shift = max(BESIDE, key=lambda own: np.log1p(100 * moves.errors[cuts + own]).mean())
    if moves.stand_out(rows := cuts + shift, cuts, inner):
        if (moves.errors[inner].mean(0) > 0.95 * moves.seen[inner + 1].var(0)).all():
            raise ValueError(
                f"{sample.dataset.path}: no row tells of the next, as if they were shuffled. Such "
                f"a log needs next observations, or --episode and --step. {KEEP}"
            )
        done, which, cause = BESIDE[shift]
        fix = "" if sample.dataset.layout.stated else f"If so, give --done {done}. "
        raise ValueError(
            f"{sample.dataset.path}: the observations jump in each episode's {which} transition, "
            f"as after {sample.place(rows[0])}, and not between episodes. So it is in the log of "
            f"{cause}. {fix}{KEEP}"
        )


def check_within(sample: Sample) -> None:
    """Refuse if they jump within episodes: where a column changes, at even intervals, or at all."""
    known, log = np.hstack([sample.seen, sample.actions]), sample.dataset.layout
    if len(sample.linked) < 5 * known.shape[1]:
        return
    moves, found = _Moves(sample, known, sample.linked), None
    if isinstance(log, Flat) and not log.stated:
        found = next(chain(_by_columns(sample, log, moves), _by_period(sample, moves)), None)
    # A game's frames may change at once, so they count only if nothing marks an episode.
    if not found and not (sample.of_frames and len(log.lengths) > 1):
        found = next(_by_leaps(sample, moves), None)
    if found:
        rows, where, fix = found
        raise ValueError(
            f"{log.path}: the observations jump {where}, as on {sample.place(rows[0] + 1)}, as if "
            f"an episode began there. If so, {fix}. {KEEP}"
        )


def _by_columns(sample: Sample, log: Flat, moves: _Moves) -> Iterator[tuple[np.ndarray, str, str]]:
    """For an unread column at which the observations jump: the rows, where, and what to give."""
    linked, spare = sample.linked, log.spare
    if names.among(log.ids, names.EPISODES):
        spare = names.among(spare, names.FLAGS + names.MASKS + names.ENVS)
    for name in spare[:MOST_COLUMNS]:
        values = np.nan_to_num(sample.column(name).astype(float))
        by_id, steps = flag("episode", *log.ids, name), np.diff(values)[linked]
        readings = {by_id: linked[steps != 0]}
        if marks.is_sparse(values):
            at = np.flatnonzero(marks.unusual(values))
            rows_of = {done: np.intersect1d(at + own, linked) for done, own in SHIFTS.items()}
            readings = {f"{by_id} --done {done}": own for done, own in rows_of.items()}
        elif names.is_among(name, names.MASKS):
            readings = {flag("padding", name): linked[steps != 0]}
        elif (steps > 0).mean() > 0.6:
            readings[flag("step", name)] = linked[steps < 0]
        is_flag = names.is_among(name, names.FLAGS)
        for words, rows in readings.items():
            others = np.setdiff1d(linked, rows)
            is_few = is_flag and 0 < len(rows) < len(others)
            if moves.jump(rows) or (is_few and moves.stand_out(rows, others, others)):
                yield rows, f"where {name} does", f"give {words}"


def _by_period(sample: Sample, moves: _Moves) -> Iterator[tuple[np.ndarray, str, str]]:
    linked, errors = sample.linked, moves.errors[sample.linked]
    usual = np.maximum(errors.mean(0), 1e-12)
    if not (foreseen := usual < 0.6).any():
        return
    # By ranks and against its neighbours, so that neither a few far steps nor a trend counts.
    sizes = (np.log1p(errors / usual) @ foreseen).argsort().argsort()
    sizes = sizes - (np.roll(sizes, 1) + np.roll(sizes, -1)) / 2
    reached = sample.step[linked] + 1
    sums, counts = np.bincount(reached, sizes - sizes.mean()), np.bincount(reached)
    periods = np.arange(3, min(reached.max() // 2, LONGEST_PERIOD) + 1)
    scores = [sums[::own].sum() / max(counts[::own].sum(), 3) ** 0.5 for own in periods]
    if scores and max(scores) > 6 * sizes.std() > 0:
        period = periods[np.argmax(scores)]
        rows = linked[reached % period == 0]
        # Episodes that are much alike may all swerve at one step.
        if moves.jump(rows) and moves.jump(rows[sample.step[rows] > period]):
            yield rows, f"every {period} rows", f"give --episode-rows {period}"


def _by_leaps(sample: Sample, moves: _Moves) -> Iterator[tuple[np.ndarray, str, str]]:
    """Single steps at which most of the smooth values leap. A sensor's glitch takes two."""
    linked, inner, sizes = sample.linked, sample.inner, np.square(np.diff(moves.seen, axis=0))
    # Far beyond the usual move, or beyond the usual error.
    for usual, times, least in (
        (np.quantile(sizes[linked], 0.9, axis=0), 25, 0.1),
        (np.quantile(moves.errors[linked], 0.8, axis=0), 100, 0.3),
    ):
        smooth, bar = usual < 0.05, np.maximum(times * usual, least)
        far = (np.minimum(sizes, moves.errors) > bar)[:, smooth].sum(1)
        leaps, stirs = far >= max(2, smooth.sum() / 2), far > smooth.sum() / 4
        rows = inner[leaps[inner] & ~stirs[inner - 1] & ~stirs[inner + 1]]
        if len(rows) >= max(3, len(linked) / 4_000):
            fix = "add a column of episodes, or name one with --episode"
            fix = "split the episodes there" if sample.dataset.layout.stated else fix
            yield rows, f"at {len(rows) / len(linked):.2%} of the steps", fix
