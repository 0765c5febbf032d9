"""Refusals of bad input. Each raises a `ValueError` that names the value and what is valid."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np
import psutil


class UnknownKeyword(TypeError, ValueError):
    """Python calls this a `TypeError`, and all our other refusals are `ValueError`s."""


def keywords(given: Collection[str], valid: Collection[str]) -> None:
    """Refuse any other than the `valid`, in Python's own words, which other libraries look for."""
    if unknown := [name for name in given if name not in valid]:
        raise UnknownKeyword(
            f"got an unexpected keyword argument {unknown[0]!r}; valid: {', '.join(valid)}"
        )


def choice(name: str, value: Any, valid: Collection[str | None]) -> Any:
    """`value`, if it is one of `valid`."""
    if not isinstance(value, str | None) or value not in valid:
        listed = ", ".join(map(repr, valid)) or "none"
        raise ValueError(f"unknown {name} {value!r}; valid: {listed}")
    return value


def integer(name: str, value: Any, minimum: int, maximum: int | None = None) -> int:
    """`value`, if it is a whole number from `minimum` to `maximum`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise ValueError(f"{name} must be an integer of at least {minimum}, got {value!r}")
    if maximum is not None:
        number(name, value, minimum, maximum)
    return int(value)


def number(name: str, value: Any, low: float = -math.inf, high: float = math.inf) -> float:
    """`value`, if it is a finite number in [low, high]."""
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        raise ValueError(f"{name} must be a finite number, got {value!r}")
    if not low <= float(value) <= high:
        raise ValueError(f"{name} must be between {low:.12g} and {high:.12g}, got {value!r}")
    return float(value)


def array(name: str, value: Any, shape: tuple[int, ...] | None = None) -> np.ndarray:
    """`value` as a new float64 array, if it is finite and of `shape` (None: any non-empty list)."""
    try:
        result = np.asarray(value).astype(np.float64, order="C", casting="same_kind")
    except (TypeError, ValueError):
        raise ValueError(f"{name} must hold only numbers, got {value!r}") from None
    if shape is None:
        if result.ndim != 1 or result.size == 0:
            raise ValueError(f"{name} must be a non-empty list of numbers, got {value!r}")
    elif result.shape != shape:
        raise ValueError(f"{name} must have shape {shape}, got {result.shape}")
    if np.count_nonzero(np.isfinite(result)) != result.size:
        raise ValueError(f"{name} must be finite, but holds NaN or infinity: {result}")
    return result


def fits_in_memory(what: str, needed: int) -> None:
    """Refuse a request for more bytes than the machine has."""
    total = psutil.virtual_memory().total
    if needed > total:
        raise ValueError(
            f"{what} would need {needed / 1e9:,.1f} GB of memory; "
            f"this machine has {total / 1e9:,.1f} GB"
        )
