"""One-sided SOAP (Vyas et al., 2024): AdamW, in the eigenbasis of each matrix's gradients.

The inputs of a small network's layers are strongly correlated, and Adam, which scales each weight
on its own, crawls along their weak directions.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from wm_agents.device import precise

SAMPLE_EVERY, TURN_EVERY = 2, 40
"""Steps between two updates of the gradients' second moments, and of their eigenbasis."""
MEMORY = 0.95
WIDEST, LARGEST = 1024, 2**17
"""A matrix with more columns or more entries takes AdamW's plain steps, as turning it is slow."""


class Soap(torch.optim.AdamW):
    """AdamW steps a stand-in for each matrix, whose columns are the eigenvectors."""

    def __init__(self, parameters: Sequence[Tensor], **options: Any) -> None:
        self.matrices = [parameter for parameter in parameters if _turns(parameter)]
        self.turned = [torch.zeros_like(matrix) for matrix in self.matrices]
        self.bases = [torch.eye(matrix.shape[1], device=matrix.device) for matrix in self.matrices]
        self.moments = [torch.zeros_like(basis) for basis in self.bases]
        self.steps = 0
        others = [parameter for parameter in parameters if not _turns(parameter)]
        super().__init__([*others, *self.turned], **options)

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        parts = zip(self.matrices, self.turned, self.bases, self.moments, strict=True)
        moving = []
        for matrix, turned, basis, moments in parts:
            if (gradient := matrix.grad) is None:
                continue
            if self.steps % SAMPLE_EVERY == 0:
                moments.addmm_(gradient.T, gradient, beta=MEMORY)
            if self.steps % TURN_EVERY == 0 or self.steps in (4, 12):
                self._turn(turned, basis, moments)
            turned.zero_().grad = gradient @ basis
            moving.append((matrix, turned, basis))
        (group,) = self.param_groups
        super().step()
        for matrix, turned, basis in moving:
            matrix.addmm_(turned, basis.T, beta=1 - group["lr"] * group["weight_decay"])
        self.steps += 1

    def zero_grad(self, set_to_none: bool = True) -> None:
        for parameter in (*self.matrices, *self.param_groups[0]["params"]):
            parameter.grad = None

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"soap": (self.steps, [*self.bases, *self.moments])}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        super().load_state_dict(state_dict)
        self.steps, stored = state_dict["soap"]
        for own, values in zip([*self.bases, *self.moments], stored, strict=True):
            own.copy_(values)

    def _turn(self, turned: Tensor, basis: Tensor, moments: Tensor) -> None:
        """Renew `basis`. Eigenvalues come sorted, so Adam's variances stay roughly right."""
        if not moments.isfinite().all():
            return  # The trainer names the loss term that diverged.
        new = torch.linalg.eigh(precise(moments)).eigenvectors.float().to(basis.device)
        if state := self.state.get(turned):
            state["exp_avg"].copy_(state["exp_avg"] @ basis.T @ new)
        basis.copy_(new)


def _turns(parameter: Tensor) -> bool:
    return parameter.dim() == 2 and parameter.shape[1] <= WIDEST and parameter.numel() <= LARGEST
