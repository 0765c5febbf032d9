"""Redraws the docs' figures from the rows in `results/`. `make figures` runs it.

`python benchmarks/scripts/publish.py NAME=RUN ...` copies each run's rows there instead.
Runs of different worlds may share a name, as NAME=RUN,RUN.
The gauntlet's rows are in `wm_bench/leaderboard/`, as every page of it shows them.
"""

import json
import sys
from pathlib import Path

from wm_bench.experiments import experiment_of
from wm_bench.report.html import files_of
from wm_bench.report.section import Section, Table
from wm_bench.runs import published
from wm_bench.runs.manifest import Manifest
from wm_bench.runs.rows import Rows
from wm_bench.runs.store import Store
from wm_bench.runs.stored_settings import restored

RESULTS = Path(__file__).parents[1] / "results"
IMAGES = Path(__file__).parents[2] / "docs" / "images"
ARM = "@NuisanceReacherGoal-v0"
LEFT = ("losses", "frames", "masks", "knobs")
"""Details that no figure of the docs needs."""
FIGURES = {
    ("linear", "modes"): {"kept": "modes-kept"},
    ("boundary", "boundary"): {"plane": "boundary"},
    ("fingerprint", "fingerprint"): {"plane": "fingerprint"},
    ("stable-token-reacher", f"stable-token{ARM}"): {
        "plans": "stable-token-plans",
        "saliency": "stable-token-saliency",
    },
    ("gauntlet-reacher", f"gauntlet{ARM}"): {"leaderboard": "gauntlet"},
    ("light", f"light{ARM}"): {"strengths": "light"},
}
"""For each file of rows and part of its run: the images that its report's figures become."""


def copy(name: str, *stores: Store) -> None:
    """The rows, the settings, and the details of the first seed, which is the one figures show."""
    tables = [(own.folder / "results.csv").read_bytes().splitlines(True) for own in stores]
    path_of(name).write_bytes(b"".join([tables[0][0], *(row for own in tables for row in own[1:])]))
    entries = {part: own for store in stores for part, own in Manifest(store).entries.items()}
    settings = {part: entry["settings"] for part, entry in entries.items()}
    settings |= {f"{part} world": own["world"] for part, own in entries.items() if "world" in own}
    path_of(name).with_suffix(".json").write_text(json.dumps(settings) + "\n")
    lines = []
    for rows in map(Store.rows, stores):
        for cell in rows.where(seed=min(cell.seed for cell in rows), variant=""):
            if details := {key: own for key, own in rows.details[cell].items() if key not in LEFT}:
                lines.append(json.dumps([cell.name, details], separators=(",", ":")) + "\n")
    if lines:
        path_of(name).with_suffix(".jsonl").write_text("".join(lines))


def path_of(name: str) -> Path:
    return (published.LEADERBOARD if name.startswith("gauntlet") else RESULTS) / f"{name}.csv"


def read(name: str) -> Rows:
    return published.read(path_of(name))


def section(name: str, part: str) -> Section:
    rows, stored = read(name), published.settings(path_of(name))
    experiment = experiment_of(next(iter(rows.where(part=part))), stored.get(f"{part} world"))
    assert experiment
    rows = rows.where(part=part)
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
        name, _, runs = argument.partition("=")
        copy(name, *(Store(Path(run)) for run in runs.split(",")))
    if len(sys.argv) == 1:
        draw(IMAGES)
