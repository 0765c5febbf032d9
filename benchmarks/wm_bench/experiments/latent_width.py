"""Does a wider latent have room for both the stable patch and the task?"""

from dataclasses import dataclass, replace

from wm_bench.experiments.on_pixels import Trial, pixel_experiment
from wm_bench.pixels.settings import Law, Setup
from wm_bench.pixels.world import WorldFacts
from wm_bench.report import paired, pixels, sweep
from wm_bench.report.section import LABELS, Section, listed
from wm_bench.runs.cell import Outcome
from wm_bench.runs.rows import Rows

NUISANCES = ("grey", "stable")


@dataclass(frozen=True)
class WidthSettings(Setup):
    widths: tuple[int, ...] = (4, 6, 8, 16, 64)
    """The latent's widths, in place of each tuning's own."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if min(self.widths, default=0) < 1:
            raise ValueError(f"widths must be one or more numbers from 1 up, got {self.widths}")


def presets(world: WorldFacts) -> dict[str, WidthSettings]:
    return {name: WidthSettings(**vars(own)) for name, own in world.presets("nuisance").items()}


def laws(setup: WidthSettings) -> dict[str, Law]:
    widths = sorted({*setup.widths})
    return {f"{name}-k{width}": {"nuisance": name} for width in widths for name in NUISANCES}


def measure(trial: Trial) -> Outcome:
    change = {"tuning": {"networks": {"latent": int(trial.cell.condition.split("-k")[1])}}}
    return replace(trial, setup=trial.setup.changed(change, trial.tuned_as)).run()[0]


def section(rows: Rows, world: WorldFacts) -> Section:
    floors = pixels.references(rows, world.floors)
    widths = sorted({cell.condition.split("-k")[1] for cell in rows}, key=int)
    series: dict[str, dict[str, Rows]] = {}
    sentences, best = [], {}
    for objective in rows.objectives():
        own, label = rows.where(objective=objective), LABELS[objective]
        grey, stable = (
            {k: found for k in widths if (found := own.where(condition=f"{name}-k{k}"))}
            for name in NUISANCES
        )
        series |= {f"{label}, grey": grey, f"{label}, stable": stable}
        costs = [
            f"{lost.mean():z.0f} points at k = {k}"
            for k in stable
            if k in grey and len(lost := paired.points_lost(stable[k], grey[k]))
        ]
        if costs:
            sentences.append(f"The stable patch costs {label} {listed(costs)}.")
            best[label] = max(grey.values(), key=lambda own: own.mean("success"))
    return Section(
        f"The latent's width: {world.title}",
        " ".join([*sentences, pixels.floor_sentence(floors), *pixels.floor_caveat(best, floors)]),
        "Only the latent's width k changes. In the linear theory a colour takes three dimensions "
        "and leaves the rest. But a neural encoder can make any number of features from it, and "
        "each is as predictable as the colour. " + world.rule,
        sweep.blocks(series, widths, "the latent's width k", floors),
    )


EXPERIMENT = pixel_experiment(
    "latent-width", presets, section, measure, laws, objectives=("jepa",), overrides=(".latent",)
)
