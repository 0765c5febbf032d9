"""Our frames, as the images that a network from elsewhere takes."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

from wm_agents.device import mixed_precision

CPU_BATCH = 8
"""Images at a time. The activations of many more would not stay in a CPU's cache."""


class FrameReader(nn.Module):
    """Checks and normalises frames, and has a network encode them."""

    mean: Tensor
    deviation: Tensor

    def __init__(
        self, size: int, mean: Sequence[float], deviation: Sequence[float], bf16: bool
    ) -> None:
        """`mean` and `deviation` are of each channel, with white at 1."""
        super().__init__()
        self.size, self.bf16 = size, bf16
        for name, values in (("mean", mean), ("deviation", deviation)):
            self.register_buffer(name, 255 * torch.tensor(values, dtype=torch.float32))

    def forward(self, frames: Tensor, network: Callable[[Tensor], Tensor]) -> Tensor:
        """Frames (..., size, size, 3) as latents (..., ·), by a network of (n, 3, size, size)."""
        frames, shape, device = torch.as_tensor(frames), (self.size, self.size, 3), self.mean.device
        if frames.dtype != torch.uint8 or frames.shape[-3:] != shape:
            raise ValueError(
                f"this model takes uint8 frames of {self.size} × {self.size} × 3, but got "
                f"{frames.dtype} of shape {tuple(frames.shape)}"
            )
        flat = frames.reshape(-1, *shape).to(device)
        latents = []
        with mixed_precision(device, self.bf16):
            for part in flat.split(CPU_BATCH) if device.type == "cpu" else [flat]:
                # Left with their channels last in memory, in which convolutions are faster.
                images = ((part - self.mean) / self.deviation).permute(0, 3, 1, 2)
                latents.append(network(images).float())
        return torch.cat(latents).reshape(*frames.shape[:-3], *latents[0].shape[1:])
