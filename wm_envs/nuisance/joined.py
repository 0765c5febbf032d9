"""Several nuisances at once."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from wm_envs.nuisance.base import Nuisance


class Joined(Nuisance):
    """Their values stand side by side, and each keeps its own law."""

    def __init__(self, parts: Sequence[Nuisance], name: str = "") -> None:
        self.name = name or "+".join(part.name for part in parts)
        self._parts = tuple(sorted(parts, key=lambda part: (part.layer, part.name)))
        self.size = sum(part.size for part in parts)
        self.knobs = tuple(dict.fromkeys(name for part in parts for name in part.knobs))
        self.keyed = any(part.keyed for part in parts)
        self.needs_masks = any(part.needs_masks for part in parts)

    @property
    def parts(self) -> tuple[Nuisance, ...]:
        return self._parts

    @property
    def keywords(self) -> dict[str, Any]:
        merged = {name: own for part in self.parts for name, own in part.keywords.items()}
        return merged | {"nuisance": self.name}

    @property
    def varies(self) -> bool:
        return any(part.varies for part in self.parts)

    @property
    def changes(self) -> bool:
        return any(part.changes for part in self.parts)

    def in_scene(self, renderer: Any) -> Nuisance:
        return Joined([part.in_scene(renderer) for part in self.parts], self.name)

    def blank(self, count: int) -> np.ndarray:
        return np.hstack([part.blank(count) for part in self.parts], dtype=np.float32)

    def start_values(self, which: np.ndarray, stream: np.ndarray, values: np.ndarray) -> None:
        for part, columns, dtype in layout(self):
            part.start_values(which, stream, own := values[:, columns].astype(dtype))
            values[:, columns] = own

    def step_values(
        self, which: np.ndarray, stream: np.ndarray, values: np.ndarray, ages: np.ndarray
    ) -> None:
        for part, columns, dtype in layout(self):
            if part.changes:
                part.step_values(which, stream, own := values[:, columns].astype(dtype), ages)
                values[:, columns] = own

    def continues(self, other: Nuisance) -> bool:
        pairs = zip(self.parts, other.parts, strict=False)
        return len(self.parts) == len(other.parts) and all(a.continues(b) for a, b in pairs)


def layout(nuisance: Nuisance) -> Iterator[tuple[Nuisance, slice, np.dtype]]:
    """Each part, the columns of its values, and their type."""
    first = 0
    for part in nuisance.parts:
        yield part, slice(first, first := first + part.size), part.blank(0).dtype
