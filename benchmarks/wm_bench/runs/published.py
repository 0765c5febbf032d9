"""A run's rows as they are kept without its folder: NAME.csv, with NAME.json and NAME.jsonl."""

import csv
import json
from collections import defaultdict
from pathlib import Path
from typing import Any

from wm_bench.cell import Cell
from wm_bench.runs.rows import Rows

LEADERBOARD = Path(__file__).parents[1] / "leaderboard"
"""The gauntlet's rows, which come with the package."""


def read(path: Path) -> Rows:
    """`path` is the CSV's."""
    metrics: dict[Cell, dict[str, float]] = defaultdict(dict)
    with path.open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            metric, value, seed = row.pop("metric"), row.pop("value"), row.pop("seed")
            metrics[Cell(**row, seed=int(seed))][metric] = float(value)
    path = path.with_suffix(".jsonl")
    details = dict(map(json.loads, path.read_bytes().splitlines())) if path.exists() else {}
    return Rows(metrics, {cell: details.get(cell.name, {}) for cell in metrics})


def settings(path: Path) -> dict[str, Any]:
    """By part, as JSON. Rows that have none were made with the preset `laptop`."""
    path = path.with_suffix(".json")
    return json.loads(path.read_bytes()) if path.exists() else {}
