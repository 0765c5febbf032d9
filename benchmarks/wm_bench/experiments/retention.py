"""From a flickering patch to a stable one: how predictable must it be, to be kept?"""

from dataclasses import dataclass

from wm_bench.cell import Cell, Outcome, Worker
from wm_bench.experiment import Experiment
from wm_bench.report import pixels, sweep
from wm_bench.report.section import LABELS, Section, listed
from wm_bench.rows import Rows
from wm_bench.studies import push, push_control, push_presets
from wm_envs import checks

PREFIX = "retention-"


@dataclass(frozen=True)
class RetentionSettings(push.PushSettings):
    retentions: tuple[float, ...] = (0, 0.9, 0.99, 0.997, 0.999, 1)
    """The chances that the colour is kept from one frame that the model sees to the next."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.retentions:
            raise ValueError("retentions must hold at least one value")
        for retention in self.retentions:
            checks.number("a retention", retention, 0, 1)


def conditions(settings: RetentionSettings) -> list[str]:
    return [f"{PREFIX}{value:.12g}" for value in sorted({*settings.retentions})]


def run(cell: Cell, settings: RetentionSettings, worker: Worker) -> Outcome:
    retention = float(cell.condition.removeprefix(PREFIX))
    law = {"nuisance": "unpredictable", "retention": retention, "hold": settings.data.block}
    return push.run_under(law, cell, settings, worker)


def section(rows: Rows) -> Section:
    values = sorted({cell.condition.removeprefix(PREFIX) for cell in rows}, key=float)
    series, sentences = {}, []
    for objective in rows.objectives():
        own, label = rows.where(objective=objective), LABELS[objective]
        series[label] = cells = {
            value: found for value in values if (found := own.where(condition=PREFIX + value))
        }
        rates = [f"{found.mean('success'):.0%} at {value}" for value, found in cells.items()]
        sentences.append(f"As the retention grows, {label} solves {listed(rates)}.")
    return Section(
        "From flickering to stable",
        " ".join(sentences),
        "From one frame that the model sees to the next, the patch keeps its colour with a chance "
        "r, so its predictability is r². The theory says that JEPA takes it once that beats the "
        "weakest feature of the scene. At every r the goal image's patch has a new colour, so "
        "r = 1 is harder than the stable patch. " + pixels.SUCCESS_RULE,
        [sweep.picture(series, values, "retention r"), sweep.table(series, values, "Retention")],
    )


EXPERIMENT = Experiment(
    "retention",
    push_control.ENV_ID,
    conditions,
    {name: RetentionSettings(**vars(preset)) for name, preset in push_presets.STRESS.items()},
    push.form,
    run,
    section,
    objectives=("jepa",),
)
