"""The kinds of flag that commands share."""

from itertools import chain
from typing import Annotated, Any

import tyro

Device = Annotated[str, tyro.conf.arg(metavar="{auto,cpu,cuda,cuda:N,mps}")]
Repeated = Annotated[tuple[tuple[str, ...], ...], tyro.conf.UseAppendAction]
"""The values of each use of a flag that may be repeated."""


def joined(flags: dict[str, Any], *repeated: str) -> dict[str, Any]:
    """As a function's arguments: those that are `Repeated` become one list each."""
    return flags | {name: [*chain(*flags[name])] for name in repeated}
