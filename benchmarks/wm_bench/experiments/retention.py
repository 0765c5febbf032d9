"""From a flickering patch to a stable one: how predictable must it be, to be kept?"""

from collections.abc import Iterator
from dataclasses import dataclass

from wm_bench.experiments.on_pixels import Condition
from wm_bench.experiments.swept import Notch, knob_experiment
from wm_bench.pixels.setups import Setup
from wm_envs import checks

FRESH = "with a fresh goal colour"


@dataclass(frozen=True)
class Retentions(Setup):
    retentions: tuple[float, ...] = (0, 0.9, 0.99, 0.997, 0.999, 1)
    """The chances that the colour is kept from one frame that the model sees to the next."""
    matched: bool = True
    """Whether the goal image has the patch of the frame beside it, or else a fresh one."""


def notches(setup: Retentions) -> Iterator[Notch]:
    if not setup.retentions:
        raise ValueError("retentions must hold at least one value")
    for value in sorted({checks.number("a retention", own, 0, 1) for own in setup.retentions}):
        fresh = {"nuisance": "unpredictable", "retention": value, "goal_colour": "fresh"}
        fresh["hold"], text = setup.tunings["jepa"].data.block, f"{value:.12g}"
        if setup.matched:
            matched = Condition(fresh | {"goal_colour": "current"}, controls={"fresh-goal": fresh})
            yield Notch(f"retention-{text}-matched", matched, text)
        else:
            yield Notch(f"retention-{text}", Condition(fresh), text, FRESH)


EXPERIMENT = knob_experiment(
    "retention",
    Retentions,
    notches,
    "retention r",
    "From one frame that the model sees to the next, the patch keeps its colour with a chance r, "
    "so its predictability is r². The theory says that JEPA takes it once that beats the weakest "
    "feature of the scene. A goal image has the patch of the frame beside it, so that r = 1 is the "
    "stable patch. A fresh goal colour, in place of that, is a harm of its own.",
    {"fresh-goal": FRESH},
)
