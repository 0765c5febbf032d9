"""The CSV and JSON files of results."""

import csv
import io
import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from wm_agents.files import write_whole

FORMULA = ("=", "+", "-", "@", "\t", "\r")


def csv_bytes(lines: Iterable[Sequence[Any]]) -> bytes:
    """Text that a spreadsheet would take for a formula gets an apostrophe in front."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [f"'{own}" if isinstance(own, str) and own.startswith(FORMULA) else own for own in line]
        for line in lines
    )
    return text.getvalue().encode()


def read_json(path: Path) -> dict[str, Any]:
    try:
        contents = json.loads(path.read_bytes())
    except ValueError as error:
        raise ValueError(f"{path} is damaged: {error}") from None
    if not isinstance(contents, dict):
        raise ValueError(f"{path} is damaged: it holds no JSON object")
    return contents


def write_json(path: Path, contents: dict[str, Any], new: bool = False) -> None:
    write_whole(path, json.dumps(contents, indent=1).encode(), new)
