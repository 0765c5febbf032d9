"""Whether the actions explain the step before better than the step after."""

import numpy as np

from wm_envs.datasets.checking.sample import Sample, predicted

CLEAR, RATIO = 0.05, 8
"""The later action must explain this share of a value's move, and so many times the others'."""
EXACT = 1e-6


def check(sample: Sample) -> None:
    """An action that a person or a policy chose on seeing a state tells of that state too.

    But then the actions before still explain a part of the step, and the action depends on that
    state alone. One that caused the state also depends on the state from which it led.
    """
    seen, actions, now = sample.seen, sample.actions, sample.inner
    if not actions.size or len(now) < 10 * (2 * seen.shape[1] + 3 * actions.shape[1]):
        return
    past, outcome = np.hstack([seen[now], seen[now - 1]]), seen[now + 1]
    earlier, later = np.hstack([actions[now], actions[now - 1]]), actions[now + 1]
    by_later = _gain(outcome, past, earlier, later)
    by_earlier = _gain(outcome, past, later, earlier)
    caused = _gain(later, np.hstack([outcome, earlier]), later[:, :0], past)
    is_late = by_later > max(CLEAR, RATIO * by_earlier) and caused > CLEAR / 5
    if not is_late and by_later > 1.5 * by_earlier and caused > 4 * CLEAR:
        # Where a push goes on acting, the actions before it explain a part of any step.
        by_later = _gain(outcome, seen[now], actions[now], later)
        by_earlier = _gain(outcome, seen[now], later, actions[now])
        is_late = by_later > max(CLEAR, RATIO * by_earlier)
    layout = sample.dataset.layout
    if is_late:
        raise ValueError(
            f"{layout.path}: the actions seem one step off. They explain up to {by_later:.0%} of "
            f"the step before them, and {max(by_earlier, 0):.0%} of the step after. If a row was "
            "written after its step, give --logged after. If its action does lead to the next row, "
            "and was computed from the last ones as by a PID controller, give --logged before"
        )
    if layout.logged_after:
        now_, before = actions[now], actions[now - 1]
        late, prompt = (_gain(outcome, past, *own) for own in [(now_, before), (before, now_)])
        if late > max(CLEAR, RATIO * prompt):
            raise ValueError(
                f"{layout.path} looks like {layout.title}, where a row has the action that led to "
                "it. But its actions explain the step after. If they lead to the next row, give "
                "--logged before; if they act with a delay, give --logged after"
            )


def _gain(targets: np.ndarray, base: np.ndarray, rival: np.ndarray, own: np.ndarray) -> float:
    """The most that only `own` explains of what `base` leaves of a target, less chance."""
    left, without, within = (
        np.square(targets - predicted(targets, base, *more)).mean(0)
        for more in ((), (rival,), (rival, own))
    )
    chance = (own.shape[1] + 2 * (2 * own.shape[1]) ** 0.5) / len(targets)
    return float(np.max((without - within - chance * within) / (left + EXACT)))
