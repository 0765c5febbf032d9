"""Redraws the docs' figures from the rows in `results/`. `make figures` runs it.

`python benchmarks/publish.py NAME=RUN ...` copies the rows of each run's folder there instead.
"""

import csv
import json
import sys
from collections import defaultdict
from pathlib import Path

from wm_bench.experiments import experiment_of
from wm_bench.report.html import files_of
from wm_bench.report.section import Section, Table
from wm_bench.runs.cell import Cell
from wm_bench.runs.manifest import Manifest
from wm_bench.runs.rows import Rows
from wm_bench.runs.store import Store
from wm_bench.runs.stored_settings import restored

RESULTS = Path(__file__).parent / "results"
IMAGES = Path(__file__).parents[1] / "docs" / "images"
ARM = "@NuisanceReacherGoal-v0"
FIGURES = {
    ("linear", "modes"): {"kept": "modes-kept"},
    ("boundary", "boundary"): {"plane": "boundary"},
    ("fingerprint", "fingerprint"): {"plane": "fingerprint"},
    ("circles-latents", "circles"): {"latents": "circles-latents"},
    ("stable-token-reacher", f"stable-token{ARM}"): {
        "pairs": "stable-token",
        "plans": "stable-token-plans",
        "saliency": "stable-token-saliency",
    },
    ("stable-token-push", "stable-token"): {"pairs": "stable-token-push"},
    ("retention", f"retention{ARM}"): {"sweep": "retention"},
    ("latent-width", f"latent-width{ARM}"): {"sweep": "latent-width"},
    ("push-traps", "push-traps"): {"success": "push-traps"},
}
"""For each file of rows and part of its run: the images that its report's figures become."""


def copy(name: str, store: Store) -> None:
    """The rows, the settings, and the details of the first seed, which is the one figures show."""
    (RESULTS / f"{name}.csv").write_bytes((store.folder / "results.csv").read_bytes())
    entries = Manifest(store).entries
    settings = {part: entry["settings"] for part, entry in entries.items()}
    settings |= {f"{part} world": own["world"] for part, own in entries.items() if "world" in own}
    (RESULTS / f"{name}.json").write_text(json.dumps(settings) + "\n")
    rows = store.rows()
    lines = []
    for cell in rows.where(seed=min(cell.seed for cell in rows), variant=""):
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


def section(name: str, part: str) -> Section:
    """Rows without a file of settings were made with the preset `laptop`."""
    rows, path = read(name).where(part=part), RESULTS / f"{name}.json"
    stored = json.loads(path.read_text()) if path.exists() else {}
    experiment = experiment_of(next(iter(rows)), stored.get(f"{part} world"))
    settings = experiment.presets["laptop"]
    if stored:
        settings = restored(stored[part], settings)
    return experiment.section(rows.made_with(settings))


def draw(folder: Path) -> None:
    for (name, part), images in FIGURES.items():
        blocks = section(name, part).blocks
        figures = {block.name: block for block in blocks if not isinstance(block, Table)}
        for figure, image in images.items():
            kind, contents = next(iter(files_of(figures[figure]).items()))
            (folder / f"{image}.{kind}").write_bytes(contents)


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        name, _, run = argument.partition("=")
        copy(name, Store(Path(run)))
    if len(sys.argv) == 1:
        draw(IMAGES)
