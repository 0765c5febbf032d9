"""Does a wider latent have room for both the stable patch and the task?"""

from collections.abc import Iterator
from dataclasses import dataclass

from wm_bench.experiments.on_pixels import Condition
from wm_bench.experiments.swept import Notch, knob_experiment
from wm_bench.pixels.setups import Setup


@dataclass(frozen=True)
class Widths(Setup):
    widths: tuple[int, ...] = (4, 6, 8, 16, 64)
    """The latent's widths, in place of each tuning's own."""


def notches(setup: Widths) -> Iterator[Notch]:
    if min(setup.widths, default=0) < 1:
        raise ValueError(f"widths must be one or more numbers from 1 up, got {setup.widths}")
    for width in sorted({*setup.widths}):
        for name in ("grey", "stable"):
            condition = Condition({"nuisance": name}, {"networks": {"latent": width}})
            yield Notch(f"{name}-k{width}", condition, str(width), name)


EXPERIMENT = knob_experiment(
    "latent-width",
    Widths,
    notches,
    "the latent's width k",
    "Only the latent's width k changes. In the linear theory a colour takes three dimensions and "
    "leaves the rest. But a neural encoder can make any number of features from it, and each is as "
    "predictable as the colour.",
    overrides=(".latent",),
)
