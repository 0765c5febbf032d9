"""A CSV with one row a step: its header, and its rows as numbers."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

import numpy as np

from wm_bench.logs.log import Log, Piece
from wm_bench.logs.numbers import Numbers
from wm_bench.logs.timeline import Timeline

SEPARATORS = ",;\t|"
HEADER_LINES = 50
MAX_BYTES = 10**9
BLOCK = 1024
STEP_NAMES = ("step", "step_idx", "timestep", "time_step", "t")
CLOCK = re.compile(r"\d[-:/]\d")
"""A time of day or a date, which is not read as a step."""


@dataclass(frozen=True)
class Header:
    """Where each column is, counted from 0."""

    line: int
    separator: str
    names: list[str]
    episode: int
    observations: list[int]
    actions: list[int]
    step: int | None


def read(path: Path) -> Log:
    if (size := path.stat().st_size) > MAX_BYTES:
        raise ValueError(
            f"{path} has {size / 1e9:.1f} GB, and a CSV may have {MAX_BYTES / 1e9:g} GB; "
            "save it as .npz, which is read in parts"
        )
    # Text that is not UTF-8 can only be in a title, a name or an id, where an escape does no harm.
    with path.open(encoding="utf-8-sig", errors="backslashreplace", newline="") as file:
        header = _find_header(file, path)
        records = _records(file, header, path)
        first = [*islice(records, 1)]
        if first and header.step is not None and CLOCK.search(first[0][1][header.step]):
            header = replace(header, step=None)
        rows = _read_rows(chain(first, records), header, path)
    used = [*header.observations, *header.actions]
    columns, width = [header.names[index] for index in used], len(header.observations)
    runs, notes = rows.runs(columns, width)
    read = {*used, header.episode, header.step}
    if others := [name for index, name in enumerate(header.names) if name and index not in read]:
        notes.append(f"columns not read: {', '.join(others)}")

    def pieces() -> Iterator[Piece]:
        for run in runs:
            values = rows.values[run]
            yield Piece(rows.episode_of(run[0]), 0, values[:, :width], values[:-1, width:])

    transitions = sum(len(run) - 1 for run in runs)
    return Log(path, (width,), len(header.actions), transitions, pieces, columns, notes)


def _find_header(file: TextIO, path: Path) -> Header:
    """The first line that some separator splits into `episode` and an `obs_*`."""
    nearest = ""
    for line in range(1, HEADER_LINES + 1):
        text = file.readline(csv.field_size_limit())
        for separator in SEPARATORS:
            cells = next(csv.reader([text], delimiter=separator, skipinitialspace=True), [])
            keys = ["_".join(re.findall(r"[^\s_]+", cell.casefold().strip("#"))) for cell in cells]
            observations, actions = _matching(keys, "obs"), _matching(keys, "action")
            if "episode" in keys and observations:
                step = next((keys.index(name) for name in STEP_NAMES if name in keys), None)
                episode = keys.index("episode")
                for index in [episode, *observations, *actions, *([] if step is None else [step])]:
                    if keys.count(keys[index]) > 1:
                        raise ValueError(f"{path}, line {line}: two columns are {cells[index]!r}")
                names = [" ".join(cell.split()) for cell in cells]
                return Header(line, separator, names, episode, observations, actions, step)
            if len(keys) > 1 and (observations or "episode" in keys) and not nearest:
                nearest = f"line {line} has no column {'episode' if observations else 'obs_*'}"
    raise ValueError(
        f"{path} needs a header with the columns episode, obs_* and action_*, but "
        + (nearest or f"its first {HEADER_LINES} lines have none; is it a CSV, saved as UTF-8?")
    )


def _matching(keys: list[str], prefix: str) -> list[int]:
    """In the order of their names, with obs_2 before obs_10."""
    found = [i for i, key in enumerate(keys) if re.fullmatch(rf"{prefix}([-_.\[\d].*)?", key)]
    return sorted(found, key=lambda i: re.sub(r"\d+", lambda n: n[0].zfill(20), keys[i]))


def _read_rows(records: Iterator[tuple[int, list[str]]], header: Header, path: Path) -> Timeline:
    used = [*header.observations, *header.actions, *([] if header.step is None else [header.step])]
    numbers = Numbers(path, [header.names[index] for index in used], header.separator)
    ids: dict[str, int] = {}
    lines, episodes, values = [], [], []
    while block := list(islice(records, BLOCK)):
        lines.append(np.array([line for line, _ in block]))
        # A spreadsheet may show the same id as 3 or as 3.00.
        labels = (re.sub(r"[.,]0+$", "", cells[header.episode].strip()) for _, cells in block)
        episodes.append(np.array([ids.setdefault(label, len(ids)) for label in labels]))
        values.append(numbers.parse([[cells[i] for i in used] for _, cells in block], lines[-1]))
    if not values:
        raise ValueError(f"{path}: too few rows; there are none below the header")
    numbers.check_marks()
    table = np.concatenate(values)
    table, steps = (table, None) if header.step is None else (table[:, :-1], table[:, -1])
    return Timeline(path, np.concatenate(lines), list(ids), np.concatenate(episodes), steps, table)


def _records(file: TextIO, header: Header, path: Path) -> Iterator[tuple[int, list[str]]]:
    """The line and the cells of each row that is not empty."""
    reader = csv.reader(file, delimiter=header.separator, skipinitialspace=True, strict=True)
    width = len(header.names)
    named = max(index for index, name in enumerate(header.names) if name) + 1
    line = header.line
    try:
        for cells in reader:
            line = header.line + reader.line_num
            if not "".join(cells).strip():
                continue
            count = len(cells)
            cells += [""] * (width - count)
            # An episode's last row may stop before its actions. Any other may have lost a cell.
            short = count < named and any(cells[index].strip() for index in header.actions)
            if short or "".join(cells[width:]).strip():
                hint = "; quote any value with a comma" if header.separator == "," else ""
                raise ValueError(
                    f"{path}, line {line}: mismatched lengths; the row has {count} cells and the "
                    f"header {named}{'' if short else hint}"
                )
            if cells[header.episode].strip().casefold() in ("", "nan", "na", "n/a", "#n/a"):
                raise ValueError(f"{path}, line {line}: the episode is empty or NaN")
            yield line, cells
    except csv.Error as error:
        raise ValueError(f"{path}, line {line + 1}: a quote is out of place ({error})") from None
