"""Whether some transitions jump as resets do: far, and to where the last state has no say."""

from collections.abc import Iterator

import numpy as np

from wm_envs.datasets import names
from wm_envs.datasets.arrays import marks
from wm_envs.datasets.arrays.flat import Flat
from wm_envs.datasets.checking.sample import Sample, fit
from wm_envs.datasets.choice import flag

KEEP = "If the jumps are real, give --jumps keep"
MOST_COLUMNS, LONGEST_PERIOD = 64, 5_000
FORESEEN = 0.4
"""A value tells of resets if a prediction leaves less than this share of its variance."""
MEDIAN = 0.45
"""Of a normal variable's square, as a share of its mean."""


class _Moves:
    """How far the observations land from where a linear model expects them, in their variance."""

    def __init__(self, sample: Sample, with_actions: bool) -> None:
        # A switch always jumps when it moves at all.
        smooth = np.array([len(np.unique(own)) > 2 for own in sample.seen.T])
        self.seen, self.linked = sample.seen[:, smooth | ~smooth.any()], sample.linked
        known = np.hstack([sample.seen, sample.actions]) if with_actions else sample.seen
        weights = fit(self.seen[self.linked + 1], known[self.linked])
        self.expected = known @ weights[:-1] + weights[-1]
        self.errors = np.square(self.seen[1:] - self.expected[:-1])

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


def check_ends(sample: Sample) -> None:
    """Refuse if episodes go on smoothly across their cuts, and jump one row beside them."""
    cuts = np.flatnonzero((np.diff(sample.episode) == 1) & (sample.remaining[:-1] == 0))
    cuts = cuts[np.isin(cuts - 1, sample.linked) & np.isin(cuts + 1, sample.linked)]
    if len(cuts) < 3 or (moves := _Moves(sample, with_actions=False)).jump(cuts):
        return
    causes = {
        "before-last": (1, "first", "a vector env that resets on the step after an end"),
        "first": (-1, "last", "CleanRL, where `done` marks an episode's first row"),
    }
    for done, (shift, which, cause) in causes.items():
        sizes = [np.median(moves.errors[own].mean(1)) for own in (cuts, cuts + shift)]
        if moves.jump(cuts + shift) and sizes[0] < sizes[1] * 0.8:
            fix = f"If so, give --done {done}. " if isinstance(sample.dataset.layout, Flat) else ""
            raise ValueError(
                f"{sample.dataset.path}: the observations jump in each episode's {which} "
                f"transition, as after {sample.place(cuts[0] + shift)}, and not between episodes. "
                f"So it is in the log of {cause}. {fix}{KEEP}"
            )


def check_within(sample: Sample) -> None:
    """Refuse if they jump within episodes: where a column changes, at even intervals, or at all."""
    moves, log = _Moves(sample, with_actions=True), sample.dataset.layout
    suspects: list[tuple[np.ndarray, str, str]] = []
    if isinstance(log, Flat) and not log.stated:
        suspects = [*_by_columns(sample, log), *_by_period(sample, moves)]
    found = next((own for own in suspects if moves.jump(own[0])), None)
    # A game's frames may change at once, so they count only if nothing marks an episode.
    if not found and not (sample.of_frames and len(log.lengths) > 1):
        rows = _leaps(sample, moves)
        if len(rows) >= max(3, len(sample.linked) / 4_000):
            fix = "add a column of episodes, or name one with --episode"
            found = rows, f"at {len(rows) / len(sample.linked):.2%} of the steps", fix
    if found:
        rows, where, fix = found
        raise ValueError(
            f"{log.path}: the observations jump {where}, as on {sample.place(rows[0] + 1)}, as if "
            f"an episode began there. If so, {fix}. {KEEP}"
        )


def _by_columns(sample: Sample, log: Flat) -> Iterator[tuple[np.ndarray, str, str]]:
    """For each unread column: the rows after which it may start an episode, and what to give."""
    linked, spare = sample.linked, log.spare
    if names.among(log.ids, names.EPISODES):
        spare = names.among(spare, names.FIRSTS + names.LASTS + names.MASKS + names.ENVS)
    for name in spare[:MOST_COLUMNS]:
        values, where = np.nan_to_num(sample.column(name).astype(float)), f"where {name} does"
        by_id, steps = f"give {flag('episode', *log.ids, name)}", np.diff(values)[linked]
        if marks.is_sparse(values):
            at = np.flatnonzero(marks.unusual(values))
            for done, shift in (("last", 0), ("first", -1), ("before-last", 1)):
                yield np.intersect1d(at + shift, linked), where, f"{by_id} --done {done}"
        elif names.among([name], names.MASKS):
            yield linked[steps != 0], where, f"give {flag('padding', name)}"
        else:
            yield linked[steps != 0], where, by_id
            if (steps > 0).mean() > 0.6:
                yield linked[steps < 0], where, f"give {flag('step', name)}"


def _by_period(sample: Sample, moves: _Moves) -> Iterator[tuple[np.ndarray, str, str]]:
    linked, errors = sample.linked, moves.errors[sample.linked]
    usual = np.maximum(errors.mean(0), 1e-12)
    sizes = np.log1p(errors / usual) @ (usual < 0.6)
    reached = sample.step[linked] + 1
    sums, counts = np.bincount(reached, sizes - sizes.mean()), np.bincount(reached)
    periods = np.arange(3, min(reached.max() // 2, LONGEST_PERIOD) + 1)
    scores = [sums[::own].sum() / max(counts[::own].sum(), 3) ** 0.5 for own in periods]
    if scores and max(scores) > 6 * sizes.std() > 0:
        period = periods[np.argmax(scores)]
        yield linked[reached % period == 0], f"every {period} rows", f"give --episode-rows {period}"


def _leaps(sample: Sample, moves: _Moves) -> np.ndarray:
    """Single steps at which most of the smooth values leap. A sensor's glitch takes two."""
    linked, sizes = sample.linked, np.square(np.diff(moves.seen, axis=0))
    usual = np.quantile(sizes[linked], 0.9, axis=0)
    smooth = usual < 0.05
    far = (np.minimum(sizes, moves.errors) > np.maximum(25 * usual, 0.1))[:, smooth].sum(1)
    leaps, stirs = far >= max(2, smooth.sum() / 2), far > smooth.sum() / 4
    inner = linked[np.isin(linked - 1, linked) & np.isin(linked + 1, linked)]
    return inner[leaps[inner] & ~stirs[inner - 1] & ~stirs[inner + 1]]
