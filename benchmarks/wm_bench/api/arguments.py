"""What the functions' arguments share."""

from collections.abc import Iterable
from pathlib import Path
from typing import IO, Any

import pandas as pd

TEXTS = ("experiment", "env", "condition", "objective", "form", "variant", "metric")


def several(given: Any) -> list[Any]:
    """A flag that takes several values also takes one, or None."""
    if given is None:
        return []
    return [*given] if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def as_table(results: Path | IO[bytes]) -> pd.DataFrame:
    """From a results.csv. An empty variant is the empty string."""
    return pd.read_csv(
        results,
        dtype=dict.fromkeys(TEXTS, str) | {"seed": int},
        converters={"value": float},  # Before version 3, pandas' own may change the last digit.
        keep_default_na=False,
    )
