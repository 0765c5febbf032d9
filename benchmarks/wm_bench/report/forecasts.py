"""What was forecast of each latent before training, against what it then held."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from wm_bench.cell import Cell
from wm_bench.measures.thresholds import ENTERS, LEAVES, losses
from wm_bench.report import pixels
from wm_bench.report.entries import Entry, count, number
from wm_bench.report.section import LABELS, Table
from wm_bench.runs.rows import Rows

QUESTIONS = ("the nuisance enters", "a value leaves")


@dataclass(frozen=True)
class Call:
    """One yes or no."""

    cell: Cell
    value: str
    """The task's value that may leave. It is empty in a call on whether the nuisance enters."""
    forecast: bool
    happened: bool
    measured: float
    """The nuisance's share, or the R² lost against grey."""


def calls(rows: Rows) -> Iterator[Call]:
    """Those under grey cannot be wrong, and are left out."""
    for cell, own in rows.having("forecast_enters").metrics.items():
        if cell.condition == "grey":
            continue
        share = pixels.share(Rows({cell: own}))
        yield Call(cell, "", bool(own["forecast_enters"]), bool(own["enters"]), share)
        for name, lost in losses(rows.metrics, cell).items():
            yield Call(cell, name, bool(own[f"forecast_leaves_{name}"]), lost > LEAVES, lost)


def summary(rows: Rows, conditions: Sequence[str]) -> tuple[str, list[Table]]:
    """A sentence and tables. The rule was developed under those conditions, with no variant."""

    def developed(cell: Cell) -> bool:
        return cell.condition in conditions and not cell.variant

    made, body, scores = [*calls(rows)], [], []
    for title, seen in (("Held out", False), ("Developed on", True)):
        for question, of_value in zip(QUESTIONS, (False, True), strict=True):
            own = [c for c in made if (developed(c.cell), bool(c.value)) == (seen, of_value)]
            if not own:
                continue
            # Whether each forecast was right, of the times that it happened and that it did not.
            right = [[c.forecast == so for c in own if c.happened == so] for so in (True, False)]
            balanced = float(np.mean([*map(np.mean, right)])) if all(right) else math.nan
            accuracy = number(balanced, ".0%", absent="–")
            body.append([f"{title}: {question}", *(count(sum(r), len(r)) for r in right), accuracy])
            if all(right) and not seen:
                scores.append(f"{accuracy} on whether {question}")
    sentence = (
        f"On held-out cells the forecast has a balanced accuracy of {', and '.join(scores)}; any "
        "constant answer has 50%."
    )
    score = Table(
        "forecast",
        ["Forecast", "Right when it did", "Right when it did not", "Balanced accuracy"],
        body,
        f"The nuisance enters if it has {ENTERS} of the latent's variance. A value leaves if its "
        f"probe's R² is over {LEAVES} below that under grey. Balanced accuracy is the mean of the "
        "two shares, so any constant answer gets 50%.",
    )
    return sentence if scores else "", [score, _misses(made, developed)]


def _misses(made: Sequence[Call], developed: Callable[[Cell], bool]) -> Table:
    missed: dict[tuple[str, str, str], dict[int, float]] = defaultdict(dict)
    for call in (call for call in made if call.forecast != call.happened):
        said = "enters" if call.forecast else "stays out"
        if call.value:
            said = f"{call.value} {'leaves' if call.forecast else 'stays'}"
        words = LABELS[call.cell.objective], call.cell.variant, call.cell.condition
        label = ", ".join(filter(None, words))
        kind = "developed on" if developed(call.cell) else "held out"
        missed[label, kind, said][call.cell.seed] = call.measured
    body = [[*key, _by_seed(seeds)] for key, seeds in sorted(missed.items())]
    header = ["Missed", "Cells", "The forecast", "The nuisance's share, or the R² lost"]
    return Table("forecast-misses", header, body, "Each miss of the forecast.")


def _by_seed(measured: dict[int, float]) -> Entry:
    text = ", ".join(f"{value:z.2f} (seed {seed})" for seed, value in measured.items())
    return Entry(text, {f"Measured, seed {seed}": value for seed, value in measured.items()})
