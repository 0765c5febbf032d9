"""How goals are chosen, so that chance seldom reaches them, and how near is near enough."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations, islice
from typing import Any

import numpy as np
from gymnasium import spaces

from wm_envs.replay.pictures import ROUNDING, SIDE, around, blurred, gap
from wm_envs.replay.random_actions import HOLD, bounds, random_actions
from wm_envs.replay.view import View

TASK, DATA, PROBE = range(3)
HOLDS = {"random": 1, "held-random": HOLD}
"""For each floor, the mean number of steps for which it holds an action."""
SHARE = 1 / 3
"""Of the usual gap between the ends of two random episodes, within which a goal is reached."""
WAYS = 16
"""From a start. The end of one becomes the goal."""
TRIES = HOLD, HOLD, 1, HOLD, 1, HOLD, 1, HOLD
"""The holds of the tries by chance that the goal must stay clear of."""
EVERY = 5
"""Steps between two frames of a try that are looked at, as drawing is slow."""
CLEAR = 2.0
"""In tolerances. It is wide, as a try may come nearer between those frames."""
STARTS = 10
"""If none of so many has a goal that stays clear, the one that lasted longest is taken."""
TRIAL_TASKS, TRIAL_TRIES, TOO_OFTEN = 6, 4, 1 / 4
"""Tasks are too easy if a floor, with so many tries at each of so many, solves that share."""


@dataclass(frozen=True)
class Task:
    seed: int
    """Of the env's `reset`."""
    way: list[Any]
    """The actions that lead to the goal."""
    tolerance: np.ndarray
    """For each value of a blurred picture."""


def episode_seed(generator: np.random.Generator, use: int) -> int:
    """For the env's `reset`. No two uses share a seed."""
    return 3 * int(generator.integers(2**29)) + use


def look(view: View) -> np.ndarray:
    return blurred(view.picture(SIDE))


def follow(view: View, seed: int, way: list[Any]) -> None:
    view.reset(seed)
    for _ in view.play(way):
        pass


def usual_tolerance(view: View, steps: int) -> np.ndarray:
    """What actions do not change has no part in it."""
    generator, changes = np.random.default_rng(0), []
    for _ in range(8):
        seed = episode_seed(generator, PROBE)
        actions = random_actions(view.env.action_space, generator)
        ends = [_end(view, seed, [*islice(actions, steps)]) for _ in range(4)]
        changes += [abs(a - b) for a, b in combinations(ends, 2) if gap(a, b)]
    if not changes:
        raise ValueError(
            f"{view.env.unwrapped} gives no task: after {steps} steps, its frames are the same "
            "whatever the actions were. If they take longer to show, raise goal_steps"
        )
    near = SHARE * float(np.median(np.max(changes, 1)))
    # A small thing may never differ by so much. It shows where it lies apart from the large ones.
    rests = [own * (around(own, 3) <= near) for own in changes if own.max() > CLEAR * near]
    if not rests or (small := float(np.median(np.max(rests, 1)))) <= 3 * ROUNDING:
        return np.full(len(changes[0]), near)
    return np.where(around(np.max(rests, 0), 2) > small / 2, SHARE * small, near)


def draw(
    view: View,
    steps: int,
    near: np.ndarray,
    generator: np.random.Generator,
    is_done: Callable[[Task], bool],
    tries: Sequence[int] = TRIES,
) -> Task:
    """Of several ways from a start, the one whose end is furthest from all that chance passes.

    `is_done` says whether a task's start counts as its goal.
    """
    best: tuple[tuple[int, float], Task] | None = None
    for _ in range(STARTS):
        seed = episode_seed(generator, TASK)
        ways = [_bold_way(view.env.action_space, steps, generator) for _ in range(WAYS)]
        ends = np.stack([_end(view, seed, way) for way in ways])
        gaps, lasted = gap(ends, _end(view, seed, []), near), 0
        while lasted < len(tries) and gaps.max() >= CLEAR:
            for step in view.wander(seed, 2 * steps, generator, tries[lasted]):
                # Tries are seen at other steps, but all at the goal's, as some things keep time.
                if (step + lasted) % EVERY == 0 or step == steps:
                    gaps = np.minimum(gaps, gap(ends, look(view), near))
            lasted += 1
        for number in np.argsort(-gaps, kind="stable"):
            if best and (lasted, gaps[number]) <= best[0]:
                break
            if not is_done(task := Task(seed, ways[number], near)):
                best = (lasted, gaps[number]), task
        if best and best[0] >= (len(tries), CLEAR):
            break
    if best is None:
        raise ValueError(
            f"{view.env.unwrapped} gives no task: in {STARTS * WAYS} episodes of {steps} random "
            "actions, the start always counted as the goal"
        )
    return best[1]


def too_easy(view: View, steps: int, near: np.ndarray, is_done: Callable[[Task], bool]) -> bool:
    """As where a quick thing has little room, so that chance passes near every goal."""
    generator, solved = np.random.default_rng([0, PROBE]), dict.fromkeys(HOLDS.values(), 0)
    for _ in range(TRIAL_TASKS):
        task = draw(view, steps, near, generator, is_done)
        goal = _end(view, task.seed, task.way)
        for hold in [*solved] * TRIAL_TRIES:
            moments = view.wander(task.seed, 2 * steps, generator, hold)
            solved[hold] += any(gap(look(view), goal, near) <= 1 for _ in moments)
            if solved[hold] >= TOO_OFTEN * TRIAL_TASKS * TRIAL_TRIES:
                return True
    return False


def _bold_way(space: Any, steps: int, generator: np.random.Generator) -> list[Any]:
    """Actions are held twice as long as a floor's, and half of a Box's numbers are at a bound."""
    way = [*islice(random_actions(space, generator, 2 * HOLD), steps)]
    if not (isinstance(space, spaces.Box) and space.dtype.kind == "f"):
        return way
    low, high = bounds(space)
    return [np.asarray((2 * own - (low + high) / 2).clip(low, high), space.dtype) for own in way]


def _end(view: View, seed: int, way: list[Any]) -> np.ndarray:
    follow(view, seed, way)
    return look(view)
