"""Does a wider latent have room for both the stable patch and the task?"""

from dataclasses import dataclass

from wm_agents.settings import override
from wm_bench.cell import Cell, Outcome, Worker
from wm_bench.experiment import Experiment
from wm_bench.own import tuned_as
from wm_bench.report import paired, pixels, sweep
from wm_bench.report.section import LABELS, Section, listed
from wm_bench.rows import Rows
from wm_bench.studies import push, push_control, push_presets

NUISANCES = ("grey", "stable")


@dataclass(frozen=True)
class WidthSettings(push.PushSettings):
    widths: tuple[int, ...] = (4, 6, 8, 16, 64)
    """Of the latent, in place of each tuning's own."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if min(self.widths, default=0) < 1:
            raise ValueError(f"widths must be one or more numbers from 1 up, got {self.widths}")


def conditions(settings: WidthSettings) -> list[str]:
    return [f"{name}-k{width}" for width in sorted({*settings.widths}) for name in NUISANCES]


def run(cell: Cell, settings: WidthSettings, worker: Worker) -> Outcome:
    nuisance, width = cell.condition.split("-k")
    change = {"tunings": {tuned_as(cell.objective, worker): {"networks": {"latent": int(width)}}}}
    return push.run_under({"nuisance": nuisance}, cell, override(settings, change), worker)


def section(rows: Rows) -> Section:
    widths = sorted({cell.condition.split("-k")[1] for cell in rows}, key=int)
    series: dict[str, dict[str, Rows]] = {}
    sentences = []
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
    return Section(
        "The latent's width",
        " ".join(sentences),
        "Only the latent's width k changes. In the linear theory a colour takes three dimensions "
        "and leaves the rest. But a neural encoder can make any number of features from it, and "
        "each is as predictable as the colour. " + pixels.SUCCESS_RULE,
        [
            sweep.picture(series, widths, "the latent's width k"),
            sweep.table(series, widths, "Width"),
        ],
    )


EXPERIMENT = Experiment(
    "latent-width",
    push_control.ENV_ID,
    conditions,
    {name: WidthSettings(**vars(preset)) for name, preset in push_presets.STRESS.items()},
    push.form,
    run,
    section,
    objectives=("jepa",),
)
