"""An encoder that finds objects by colour and place, and describes each by its image moments.

Moments hold an object's angle from the first step, which a small CNN or ViT does not learn in
minutes. It was built for the pushing scene, though nothing here knows that scene's colours, or
where a nuisance is.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from wm_agents import fused
from wm_agents.device import full_precision
from wm_agents.fused.foreground import strongest
from wm_agents.fused.masks import MaskMoments
from wm_agents.networks.encoders.spec import EncoderSpec
from wm_agents.networks.foreground import GAIN
from wm_agents.networks.mlp import mlp

MASKS = 6
FEATURES_PER_MASK = 11
GATE_SIZE = 9
WINDOW_RADIUS = 0.45
"""In coordinates that run from −1 to 1."""
MEAN_SHIFTS = 2
TINY = 1e-4


class LocalMoments(nn.Module):
    """Soft masks → the moments of each mask's main blob → an MLP.

    A mask is the square of a linear map of a pixel's colour, times a learned gate over the
    frame. Mean shift then narrows it to a window round its own centre. Gate and window together
    let a mask ignore a place, which colour alone cannot.

    `tint` adds the frame's mean colour, as a mask cannot tell a colour from its opposite.
    """

    coordinates: Tensor
    stretch: Tensor
    scales: Tensor

    def __init__(self, spec: EncoderSpec) -> None:
        super().__init__()
        own, size = spec.settings, spec.size
        self.foreground, self.tint, self.gate_gain = spec.foreground, own.tint, own.gate_gain
        # Only so many pixels are looked at: those that differ most from the background.
        self.pixels = math.ceil(round(own.pixel_share * size**2, 6))
        # The masks start as red, green, blue and their three differences.
        channels = torch.eye(3)
        self.colour = nn.Parameter(0.3 * torch.cat([channels, channels - channels.roll(1, 1)]))
        self.gate = nn.Parameter(torch.zeros(MASKS, GATE_SIZE, GATE_SIZE))
        features = MASKS * FEATURES_PER_MASK + (3 if self.tint else 0)
        self.normalise = spec.normalise(features)
        self.head = mlp(features, *own.encoder, spec.width)

        axis = (torch.arange(size) + 0.5) * 2 / size - 1
        y, x = torch.cartesian_prod(axis, axis).T
        powers = [x**0, x, y, x * x, x * y, y * y, x**3, x * x * y, x * y * y, y**3]
        stretch = functional.interpolate(torch.eye(GATE_SIZE)[None], size, mode="linear")[0]
        self.register_buffer("coordinates", torch.stack(powers, -1), persistent=False)
        self.register_buffer("stretch", stretch, persistent=False)
        self.register_buffer("scales", torch.tensor([100.0] * 3 + [1000.0] * 4), persistent=False)

    def forward(self, frames: Tensor) -> Tensor:
        """uint8 frames (..., size, size, 3) as latents (..., k)."""
        self.foreground.check(frames)
        # bf16 has too few digits for positions, and central moments are small differences.
        with full_precision(frames.device):
            features = self._features(frames.reshape(-1, *frames.shape[-3:]))
            return self.head(self.normalise(features)).reshape(*frames.shape[:-3], -1)

    def _features(self, frames: Tensor) -> Tensor:
        logits = self.gate_gain * self.stretch.T @ self.gate @ self.stretch
        gates = torch.sigmoid(logits).flatten(1)
        measure = self._fused_moments if fused.applies(frames) else self._moments
        masses, centres, central = measure(frames, gates).split([2, 2, 7])
        scaled = central * self.scales[:, None, None]
        features = torch.cat([masses.log(), centres, scaled.asinh()]).flatten(0, 1).T
        if not self.tint:
            return features
        # Row by row first, which is several times faster.
        tint = frames.sum(1, dtype=torch.int32).float().mean(1) / frames.shape[1]
        return torch.cat([features, tint], -1)

    def _moments(self, frames: Tensor, gates: Tensor) -> Tensor:
        """(11, masks, n): the mass in the window and in all, the centre, and central moments."""
        colours, indices = self.foreground.strongest(frames, self.pixels)
        powers = functional.embedding(indices, self.coordinates)
        gates = gates.index_select(1, indices.flatten()).view(MASKS, *indices.shape)
        response = (self.colour @ colours.flatten(0, 1).T).view_as(gates)
        masks = response.square() * gates  # (masks, n, pixels)
        windowed = masks * _window(masks.detach(), powers)
        mass, *raw = (windowed.transpose(0, 1) @ powers).permute(2, 1, 0).contiguous()
        mass = mass + TINY
        x, y, *higher = torch.stack(raw) / mass
        return torch.stack([mass, masks.sum(-1) + TINY, x, y, *_central(x, y, *higher)])

    def _fused_moments(self, frames: Tensor, gates: Tensor) -> Tensor:
        pixels = strongest(frames, self.foreground.background, self.pixels)
        constants = self.coordinates[:, 1:3], WINDOW_RADIUS, MEAN_SHIFTS, TINY
        return MaskMoments.apply(GAIN * self.colour, gates, *pixels, *constants)


build = LocalMoments


def _window(masks: Tensor, powers: Tensor) -> Tensor:
    """Weights (masks, n, pixels) that fall off with the distance from each mask's main blob."""
    x, y = powers[..., 1].contiguous(), powers[..., 2].contiguous()
    window = masks.new_ones(())
    for _ in range(MEAN_SHIFTS):
        weighted = masks * window
        mass = weighted.sum(-1, keepdim=True) + TINY
        dx, dy = (axis - (weighted * axis).sum(-1, keepdim=True) / mass for axis in (x, y))
        square = dx.square_().addcmul_(dy, dy).div_(WINDOW_RADIUS**2)
        window = square.square_().square_().add_(1).reciprocal_()
    return window


def _central(x: Tensor, y: Tensor, *raw: Tensor) -> list[Tensor]:
    """The moments of order 2 and 3 about the centre (x, y), from those about the origin."""
    xx, xy, yy, xxx, xxy, xyy, yyy = raw
    cxx, cxy, cyy = xx - x * x, xy - x * y, yy - y * y
    return [
        cxx,
        cxy,
        cyy,
        xxx - x * (xx + 2 * cxx),
        xxy - y * xx - 2 * x * cxy,
        xyy - x * yy - 2 * y * cxy,
        yyy - y * (yy + 2 * cyy),
    ]
