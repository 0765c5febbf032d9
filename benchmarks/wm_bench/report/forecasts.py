"""What was forecast of each latent before training, against what it then held."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from wm_bench.cell import Cell
from wm_bench.measures.thresholds import ENTERS, LEAVES, losses
from wm_bench.report import pixels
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


def counts(made: Sequence[Call]) -> list[tuple[int, int]]:
    """Of the times that it happened, and that it did not: how many were forecast, of how many."""
    kinds = [[call for call in made if call.happened == answer] for answer in (True, False)]
    return [(sum(call.forecast == call.happened for call in own), len(own)) for own in kinds]


def balanced_accuracy(made: Sequence[Call]) -> float | None:
    """It needs both outcomes."""
    found = counts(made)
    return sum(right / total for right, total in found) / 2 if all(n for _, n in found) else None


def summary(rows: Rows, developed: Callable[[Cell], bool]) -> tuple[str, list[Table]]:
    """A sentence and tables. `developed` tells the cells on which the rule was developed."""
    made, body, scores = [*calls(rows)], [], []
    for title, seen in (("Held out", False), ("Developed on", True)):
        for question, of_value in zip(QUESTIONS, (False, True), strict=True):
            own = [c for c in made if (developed(c.cell), bool(c.value)) == (seen, of_value)]
            if not own:
                continue
            accuracy = balanced_accuracy(own)
            shown = "–" if accuracy is None else f"{accuracy:.0%}"
            body.append([f"{title}: {question}", *(f"{a} of {b}" for a, b in counts(own)), shown])
            if accuracy is not None and not seen:
                scores.append(f"{shown} on whether {question}")
    if not body:
        return "", []
    sentence = (
        f"On held-out cells the forecast has a balanced accuracy of {', and '.join(scores)}; any "
        "constant answer has 50%."
    )
    score = Table(
        ["Forecast", "Right when it did", "Right when it did not", "Balanced accuracy"],
        body,
        f"The nuisance enters if it has {ENTERS} of the latent's variance. A value leaves if its "
        f"probe's R² is over {LEAVES} below that under grey. Balanced accuracy is the mean of the "
        "two shares, so any constant answer gets 50%.",
    )
    return sentence if scores else "", [score, *_misses(made, developed)]


def _misses(made: Sequence[Call], developed: Callable[[Cell], bool]) -> list[Table]:
    missed = defaultdict(list)
    for call in made:
        if call.forecast != call.happened:
            cell = call.cell
            said = (
                ("enters" if call.forecast else "stays out")
                if not call.value
                else (f"{call.value} {'leaves' if call.forecast else 'stays'}")
            )
            kind = "developed on" if developed(cell) else "held out"
            missed[f"{LABELS[cell.objective]}, {cell.condition}", kind, said].append(
                f"{call.measured:z.2f} (seed {cell.seed})"
            )
    body = [[*key, ", ".join(seeds)] for key, seeds in sorted(missed.items())]
    header = ["Missed", "", "The forecast", "The nuisance's share, or the R² lost"]
    return [Table(header, body, "Each miss of the forecast.")] if body else []
