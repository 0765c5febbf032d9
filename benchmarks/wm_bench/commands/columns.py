"""The flags that choose a dataset's columns, for the commands that train on one."""

import sys
from typing import Any

CHOICES = ("observation", "action", "episode")


def with_dataset(flags: dict[str, Any]) -> dict[str, Any]:
    """As a function's arguments, with the dataset open. It says what was read."""
    from wm_bench import user_data

    dataset = user_data.opened(flags["data"], *(flags[name] for name in CHOICES))
    if dataset is not None:
        print(*dataset.describe(), sep="\n", file=sys.stderr)
    return flags | dict.fromkeys(CHOICES) | {"data": dataset}
