"""The flags that choose a dataset's columns, for the commands that read one."""

import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

CHOICES = ("observation", "action", "episode")


@contextmanager
def advising() -> Iterator[None]:
    """Where a table's columns must be named, show the user's own command with the flags added."""
    from wm_envs.datasets.table import UnnamedColumns

    try:
        yield
    except UnnamedColumns as error:
        if sys.argv[1:2] not in (["spectrum"], ["train"], ["run"]):  # It was called from Python.
            raise
        raise ValueError(error.advice(shlex.join(["wm-bench", *sys.argv[1:]]))) from None


def with_dataset(flags: dict[str, Any]) -> dict[str, Any]:
    """As a function's arguments, with the dataset open. It says what was read."""
    from wm_bench import user_data

    with advising():
        dataset = user_data.opened(flags["data"], *(flags[name] for name in CHOICES))
    if dataset is not None:
        print(*dataset.describe(), sep="\n", file=sys.stderr)
    return flags | dict.fromkeys(CHOICES) | {"data": dataset}
