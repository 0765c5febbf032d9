"""Whether an env does the same again after the same seed and actions."""

from itertools import chain, zip_longest

import numpy as np

from wm_envs.replay.pictures import SIDE, differ
from wm_envs.replay.view import View

SEEDS = 1, 2
STATE = (
    "Its reset must call super().reset(seed=seed) and clear all state, and every random number "
    "must come from self.np_random"
)
DRAWING = (
    "Its true state does replay, so it draws something more, which reset does not clear or seed. "
    "If it can leave that out, or observe pictures, ask for that with --world-option"
)

Moment = tuple[np.ndarray | None, np.ndarray]


def check_replays(first: View, second: View, steps: int) -> None:
    """Refuse an env that does otherwise in `second`, which may be the same view or another."""
    before = [_episode(first, seed, steps) for seed in SEEDS]
    for seed, episode in zip(SEEDS, before, strict=True):
        pairs = [*zip_longest(episode, _episode(second, seed, steps))]
        for what, differs in (("the state", _other_state), ("the frame", _other_frame)):
            if (step := next((i for i, pair in enumerate(pairs) if differs(*pair)), None)) is None:
                continue
            when = f"after {step} of the same actions" if step else "at the very start"
            where = "two episodes" if first is second else "two copies of it"
            only_drawn = differs is _other_frame and episode[0][0] is not None
            raise ValueError(
                f"{first.env.unwrapped} does not replay, which goal tasks need: in {where} from "
                f"reset(seed={seed}), {what} differs {when}. {DRAWING if only_drawn else STATE}"
            )


def _episode(view: View, seed: int, steps: int) -> list[Moment]:
    taken = view.wander(seed, steps, np.random.default_rng(seed))
    return [(view.state(), view.picture(SIDE)) for _ in chain([0], taken)]


def _other_state(first: Moment | None, second: Moment | None) -> bool:
    """None stands for an episode that is over."""
    if first is None or second is None:
        return True
    return not (
        first[0] is None or second[0] is None or np.allclose(first[0], second[0], atol=1e-6)
    )


def _other_frame(first: Moment, second: Moment) -> bool:
    return differ(first[1], second[1])
