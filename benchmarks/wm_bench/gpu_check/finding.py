"""What a check finds."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch


class Difference(NamedTuple):
    found: float
    allowed: float

    @property
    def is_small(self) -> bool:
        """NaN is not."""
        return self.found <= self.allowed


@dataclass(frozen=True)
class Finding:
    differences: dict[str, Difference] = field(default_factory=dict)
    """From the CPU's results."""
    measures: dict[str, Any] = field(default_factory=dict)
    """JSON values."""


Check = Callable[[torch.device], Finding]


def relative(found: Any, expected: Any, allowed: float) -> Difference:
    """‖found − expected‖ / ‖expected‖, of numbers, arrays or tensors."""
    first, second = (torch.as_tensor(each).detach().cpu().double() for each in (found, expected))
    return Difference(float((first - second).norm() / second.norm().clamp(min=1e-30)), allowed)
