"""The networks of a model that learns from a log's vectors, whose columns may have any units."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor, nn

from wm_agents.device import has_float64
from wm_agents.networks.choices import PixelSettings
from wm_agents.networks.interface import Decoder, mean_square
from wm_agents.networks.mlp import mlp
from wm_agents.networks.pixels import ChosenNetworks

FAR = 1e4
"""Of a column whose mean is so many deviations from 0, float32 would keep under three digits."""


@dataclass(frozen=True)
class ColumnNetworks(ChosenNetworks):
    """MLPs that take and give the log's own units, and work on standardised columns."""

    mean: list[float]
    deviation: list[float]
    """0 for a constant column, which is then ignored."""
    action_size: int
    settings: PixelSettings
    """What it says of frames does not apply."""

    @property
    def observation_size(self) -> int:
        return len(self.mean)

    @property
    def dtype(self) -> torch.dtype:
        """Of the observations in a batch."""
        return dtype_for(self.mean, self.deviation)

    def from_vectors(self, network: nn.Module) -> nn.Module:
        """An encoder of vectors, made of a network from standardised (n, columns) to (n, k)."""
        return _Encoder(_Units(self), network)

    def from_images(self, network: nn.Module) -> nn.Module:
        raise ValueError(
            "this objective builds an encoder of frames, but the log's observations are vectors; "
            "use networks.from_vectors or networks.encoder"
        )

    def decoder(self, width: int | None = None) -> Decoder:
        widths = width or self.latent, *self.settings.decoder, self.observation_size
        return _Decoder(_Units(self), _Bypassed(*widths))

    def _encoder(self, width: int, steady: bool) -> nn.Module:
        return self.from_vectors(_Bypassed(self.observation_size, *self.settings.encoder, width))


def dtype_for(mean: list[float], deviation: list[float]) -> torch.dtype:
    far = any(0 < FAR * spread < abs(at) for at, spread in zip(mean, deviation, strict=True))
    return torch.float64 if far else torch.float32


class _Units(nn.Module):
    mean: Tensor
    deviation: Tensor
    gain: Tensor

    def __init__(self, networks: ColumnNetworks) -> None:
        super().__init__()
        mean, deviation = torch.tensor([networks.mean, networks.deviation], dtype=networks.dtype)
        gain = deviation.reciprocal().where(deviation > 0, 0)
        for name, values in {"mean": mean, "deviation": deviation, "gain": gain}.items():
            self.register_buffer(name, values, persistent=False)
        self.place = torch.empty(0)
        """Is on the model's device."""

    def forward(self, vectors: Tensor) -> Tensor:
        return ((vectors - self.mean) * self.gain).float().to(self.place.device)

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Self:
        """What `to` calls. Units in float64 stay behind if the device has none, as batches do."""
        self.place = fn(self.place)
        stays = self.mean.dtype == torch.float64 and not has_float64(self.place.device)
        return self if stays else super()._apply(fn, recurse)


class _Bypassed(nn.Module):
    """An MLP beside a linear map, so that it starts with all of its input and no folds."""

    def __init__(self, *widths: int) -> None:
        super().__init__()
        self.linear, self.layers = nn.Linear(widths[0], widths[-1], bias=False), mlp(*widths)
        nn.init.orthogonal_(self.linear.weight)

    def forward(self, inputs: Tensor) -> Tensor:
        return self.linear(inputs) + self.layers(inputs)


class _Encoder(nn.Module):
    def __init__(self, units: _Units, network: nn.Module) -> None:
        super().__init__()
        self.units, self.network = units, network

    def forward(self, vectors: Tensor) -> Tensor:
        latents = self.network(self.units(vectors).reshape(-1, vectors.shape[-1]))
        return latents.float().reshape(*vectors.shape[:-1], -1)


class _Decoder(Decoder):
    def __init__(self, units: _Units, network: nn.Module) -> None:
        super().__init__()
        self.units, self.network = units, network

    def forward(self, latents: Tensor) -> Tensor:
        units = self.units
        return units.mean + units.deviation * self.network(latents).float().to(units.mean.device)

    def error(self, latents: Tensor, observations: Tensor) -> Tensor:
        """In standardised columns."""
        return mean_square(self.network(latents).float() - self.units(observations))
