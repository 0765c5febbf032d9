"""Redraws the docs' figures from the rows in `results/`. `make figures` runs it.

`python benchmarks/publish.py NAME=RUN ...` first copies the rows of each run's folder there.
"""

import csv
import json
import sys
from collections import defaultdict
from pathlib import Path

from wm_bench.cell import Cell
from wm_bench.experiments import EXPERIMENTS
from wm_bench.report.page import files_of
from wm_bench.report.section import Table
from wm_bench.rows import Rows
from wm_bench.store import Store

RESULTS = Path(__file__).parent / "results"
IMAGES = Path(__file__).parents[1] / "docs" / "images"
FIGURES = {
    ("linear", "modes"): {"kept": "modes-kept"},
    ("boundary", "boundary"): {"plane": "boundary"},
    ("fingerprint", "fingerprint"): {"plane": "fingerprint"},
    ("circles-latents", "circles"): {"latents": "circles-latents"},
    ("stable-token", "stable-token"): {
        "pairs": "stable-token",
        "plans": "stable-token-plans",
        "saliency": "stable-token-saliency",
    },
    ("retention", "retention"): {"sweep": "retention"},
    ("latent-width", "latent-width"): {"sweep": "latent-width"},
    ("push-traps", "push-traps"): {"success": "push-traps"},
    ("cures", "cures"): {"success": "cures"},
}
"""For each file of rows and experiment in it: the images that its report's figures become."""


def copy(name: str, store: Store) -> None:
    """All the rows, and the details of the first seed, which is the one that figures show."""
    (RESULTS / f"{name}.csv").write_bytes((store.folder / "results.csv").read_bytes())
    rows = store.rows()
    lines = []
    for cell in rows.where(seed=min(cell.seed for cell in rows)):
        if details := {key: own for key, own in rows.details[cell].items() if key != "losses"}:
            lines.append(json.dumps([cell.name, details], separators=(",", ":")) + "\n")
    if lines:
        (RESULTS / f"{name}.jsonl").write_text("".join(lines))


def read(name: str) -> Rows:
    metrics: dict[Cell, dict[str, float]] = defaultdict(dict)
    with (RESULTS / f"{name}.csv").open() as file:
        for row in csv.DictReader(file):
            metric, value, seed = row.pop("metric"), row.pop("value"), row.pop("seed")
            metrics[Cell(**row, seed=int(seed))][metric] = float(value)
    path = RESULTS / f"{name}.jsonl"
    details = dict(map(json.loads, path.read_text().splitlines())) if path.exists() else {}
    return Rows(metrics, {cell: details.get(cell.name, {}) for cell in metrics})


def draw(folder: Path) -> None:
    for (name, experiment), images in FIGURES.items():
        blocks = EXPERIMENTS[experiment].section(read(name).where(experiment=experiment)).blocks
        figures = {block.name: block for block in blocks if not isinstance(block, Table)}
        for figure, image in images.items():
            kind, contents = next(iter(files_of(figures[figure]).items()))
            (folder / f"{image}.{kind}").write_bytes(contents)


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        name, _, run = argument.partition("=")
        copy(name, Store(Path(run)))
    draw(IMAGES)
