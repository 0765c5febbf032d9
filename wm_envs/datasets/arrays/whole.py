"""One set of arrays that holds a whole log."""

from collections.abc import Sequence
from pathlib import Path

from wm_envs.datasets import names
from wm_envs.datasets.arrays import bounds, roles, stacked
from wm_envs.datasets.arrays.flat import Flat
from wm_envs.datasets.arrays.timeline import runs_of
from wm_envs.datasets.arrays.views import Arrays
from wm_envs.datasets.layout import NONE, Choice


def read(path: Path, kind: str, arrays: Arrays, others: Sequence[str], choice: Choice) -> Flat:
    """`kind` is the file's, such as "npz". `others` name what it has besides arrays of numbers."""
    any_name = "episode_ends" in arrays
    lead, moves = (
        roles.lead_of(path, arrays, choice, any_name),
        roles.moves_of(path, arrays, choice),
    )
    shaped = arrays, arrays[lead], arrays[moves[0]] if moves else None
    if stacked.is_stacked(*shaped) or (not choice.episode and stacked.is_scalar(*shaped)):
        layout = stacked.read(path, arrays, choice, lead, moves)
    else:
        layout = _read_flat(path, arrays, choice, lead, moves, any_name)
    layout.title += f" ({kind})"
    layout.unreadable = [*layout.unreadable, *others]
    return layout


def _read_flat(
    path: Path, arrays: Arrays, choice: Choice, lead: str, moves: list[str], any_name: bool
) -> Flat:
    rows = arrays[lead].shape[0]
    move_rows = arrays[moves[0]].shape[0] if moves else rows
    runs = None if choice.episode else bounds.stated(path, arrays, rows, move_rows)
    if runs and "ep_offset" in runs.used:
        needed = int((runs.starts + runs.counts).max(initial=0))
        for name in [lead, *moves, *names.among(arrays, ["pixels", "state"])]:
            if (found := arrays[name].shape[0]) < needed:
                raise ValueError(f"{path} is truncated: {name!r} has {found:,} of {needed:,} rows")
    elif move_rows not in (rows, rows - 1) and (not runs or runs.move_starts is None):
        raise ValueError(
            f"{path}: mismatched lengths; {lead} has {rows:,} rows, but {moves[0]} {move_rows:,}"
        )
    stepwise = {
        name: array
        for name, array in arrays.items()
        if array.shape[0] in (rows, move_rows) and name not in (runs.used if runs else ())
    }
    title = next((bounds.TITLES[name] for name in bounds.TITLES if name in arrays), "flat arrays")
    layout = Flat(path, title, stepwise)
    layout.unreadable = [name for name in arrays if name not in stepwise]
    roles.assign(layout, choice, any_name)
    for name in layout.observations:
        if (found := stepwise[name].shape[0]) < rows:
            raise ValueError(f"{path}: mismatched lengths; {name} has {found:,} of {rows:,} rows")
    layout.states = [name for name in layout.states if stepwise[name].shape[0] >= rows]
    if runs or move_rows < rows:
        layout.following = {}
    taken = layout.observations + layout.actions
    if runs:
        runs.mask(bounds.live_of(arrays, rows, taken))
        layout.arrange(runs)
        if layout.even and "ep_offset" not in runs.used:
            layout.drop_padding()
        return layout
    marks = bounds.marks_of(path, arrays, rows, choice, taken)
    layout.arrange(runs := runs_of(marks))
    if len(runs.starts) == 1 and choice.episode != NONE and not _says_so(layout):
        raise ValueError(
            f"{path}: {lead} has one row a step, with shape {arrays[lead].shape}, and nothing says "
            "where an episode ends. Add an array such as episode or terminals, or name one with "
            "--episode. If it is one long recording, give --episode none"
        )
    layout.scrutinise(one_env=choice.episode == NONE)
    return layout


def _says_so(layout: Flat) -> bool:
    """That it is one episode: by a mark, or by having one action fewer than observations."""
    rows = {layout.arrays[name].shape[0] for name in layout.observations + layout.actions}
    return bool(layout.used) or len(rows) > 1
