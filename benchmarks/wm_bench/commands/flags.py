"""The kinds of flag that commands share."""

from itertools import chain
from typing import Annotated, Literal

import tyro

Device = Literal["auto", "cpu", "cuda"]
Repeated = Annotated[tuple[tuple[str, ...], ...], tyro.conf.UseAppendAction]
"""The values of each use of a flag that may be repeated."""


def joined(uses: Repeated) -> list[str]:
    return [*chain(*uses)]
