"""Makes encoders and decoders of networks that take or give a plain batch of float images."""

from torch import Tensor, nn

from wm_agents.networks.foreground import Foreground
from wm_agents.networks.interface import Decoder


class ImageEncoder(nn.Module):
    """uint8 frames (..., size, size, 3) as latents (..., *latent)."""

    def __init__(self, foreground: Foreground, body: nn.Module, head: nn.Module) -> None:
        super().__init__()
        self.foreground, self.body, self.head = foreground, body, head

    def forward(self, frames: Tensor) -> Tensor:
        latents = self.head(self.body(self.foreground.images(frames)))
        return latents.float().reshape(*frames.shape[:-3], *latents.shape[1:] or [1])


class Flattened(nn.Module):
    def forward(self, images: Tensor) -> Tensor:
        return images.permute(0, 2, 3, 1).flatten(1)  # In the order in which they are stored.


class ImageDecoder(Decoder):
    def __init__(self, foreground: Foreground, painter: nn.Module) -> None:
        super().__init__()
        self.foreground, self.painter = foreground, painter

    def forward(self, latents: Tensor) -> Tensor:
        """Latents (..., k) as differences from the background, laid out as `Foreground`'s."""
        images = self.painter(latents.flatten(0, -2)).float()
        return images.transpose(1, 2).unflatten(0, latents.shape[:-1])

    def error(self, latents: Tensor, observations: Tensor) -> Tensor:
        painted = self.painter(latents.flatten(0, -2)).float()
        target = self.foreground.images(observations)
        return nn.functional.mse_loss(painted, target, reduction="sum") / len(painted)
