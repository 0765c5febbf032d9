"""The JSON file of a cell or of a failure, and whether one is sound."""

from dataclasses import fields
from pathlib import Path
from typing import Any

from wm_bench.cell import Cell
from wm_bench.runs.files import read_json

Record = dict[str, Any]
NEEDED: dict[str, dict[str, type]] = {
    "cells": {"metrics": dict},
    "failures": {"error": str, "traceback": str},
}
"""By the folder that holds the file."""
OPTIONAL = {
    "per_task": list,
    "details": dict,
    "details_file": dict,
    "made_with": dict,
    "versions": dict,
    "controls": list,
    "control_of": str,
}
CELL = {field.name: field.type for field in fields(Cell)}


def read(path: Path) -> tuple[Cell, Record]:
    record = read_json(path)
    if not isinstance(own := record.get("cell"), dict) or {n: type(own[n]) for n in own} != CELL:
        raise ValueError(f"{path} is damaged: it names no cell")
    kinds = NEEDED[path.parent.name] | {n: kind for n, kind in OPTIONAL.items() if n in record}
    for name, kind in kinds.items():
        if not isinstance(record.get(name), kind):
            raise ValueError(
                f"{path} is damaged: its {name!r} is missing, or is no {kind.__name__}"
            )
    numbers = [*record.get("metrics", {}).values(), *record.get("per_task", ())]
    if not {*map(type, numbers)} <= {int, float, bool}:
        raise ValueError(f"{path} is damaged: a measurement is no number")
    if record.get("metrics") == {}:
        raise ValueError(f"{path} is damaged: it holds no measurement")
    if (cell := Cell(**own)).name != path.stem:
        raise ValueError(f"{path} is damaged: it holds another cell, {cell.name}")
    return cell, record
