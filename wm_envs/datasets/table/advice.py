"""What to tell a user whose table does not name its observations."""

import re
import shlex

import numpy as np

from wm_envs.datasets import names
from wm_envs.datasets.arrays.flat import Flat
from wm_envs.datasets.choice import Choice, UnnamedColumns
from wm_envs.datasets.table.cells import Cells

INPUTS = r"(?i:act|torque|force|cmd|command|input|ctrl|control|pwm|heater|throttle)|^u(?![a-z])"


def unnamed(table: Flat, cells: dict[str, Cells], choice: Choice) -> UnnamedColumns:
    """It suggests flags by the names, or else that the last column is the action."""
    named = [name for name in table.columns if not re.fullmatch(r"column \d+", name)]
    ids = names.among(named, names.IDS)[:1]
    if not ids and len(named) > 2 and {*np.ravel(table.arrays[named[0]][:3])} in ({0}, {1}):
        ids = named[:1]
    known = names.among(named, names.BOOKKEEPING + names.MASKS + names.PADS) + names.clocks(named)
    known += [*ids, *names.following(named).values()]
    known += names.matching(choice.action + choice.episode, named)
    known += [name for name, own in cells.items() if own.text or not own.has_numbers]
    numbers = [name for name in named if name not in known]
    actions = [name for name in numbers if re.search(INPUTS, name)] or numbers[1:][-1:]
    actions = [] if choice.action else actions
    flags = {
        "--observation": [name for name in numbers if name not in actions] or ["NAME"],
        "--action": actions,
        "--episode": [] if choice.episode else ids,
    }
    return UnnamedColumns(
        f"{table.path} has no column obs_*, so say which are which. Its columns are "
        f"{names.listed(named)}",
        " ".join(f"{n} {shlex.join(own[: names.MOST_LISTED])}" for n, own in flags.items() if own),
    )
