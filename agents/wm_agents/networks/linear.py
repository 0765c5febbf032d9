"""Linear maps, alone or as an ensemble whose members train side by side at the price of one."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from wm_agents.networks.interface import Decoder, mean_square
from wm_agents.networks.whitening import Whitening


@dataclass(frozen=True)
class LinearNetworks:
    """z = E x, ẑ = K z + L u and x̂ = D z."""

    observation_size: int
    action_size: int
    latent: int
    rank: int | tuple[int, ...]
    """How many of the latent's dimensions are used; the rest stay 0.

    A tuple makes an ensemble, which takes (T, B, n) or (members, T, B, n) and gives the latter.
    """
    own_data: bool = False
    """Whether each member has data of its own. Data are then (T, B, members, n)."""

    def encoder(self, whitened: bool) -> nn.Module:
        linear = LinearMap(self._mask(self.observation_size), self.own_data)
        return nn.Sequential(linear, Whitening(self._used.shape, 1.0)) if whitened else linear

    def predictor(self) -> nn.Module:
        return LinearPredictor(self._mask(self.latent + self.action_size), self.own_data)

    def decoder(self) -> Decoder:
        return LinearDecoder(self._mask(self.observation_size).mT, self.own_data)

    @property
    def _used(self) -> Tensor:
        return (torch.arange(self.latent) < torch.tensor(self.rank)[..., None]).float()

    def _mask(self, inputs: int) -> Tensor:
        return self._used.unsqueeze(-2).repeat_interleave(inputs, dim=-2)


class LinearMap(nn.Module):
    """A matrix, or one for each member, that is 0 wherever `mask` (..., inputs, outputs) is."""

    mask: Tensor

    def __init__(self, mask: Tensor, own_data: bool = False) -> None:
        super().__init__()
        self.own_data = own_data
        self.register_buffer("mask", mask.contiguous())
        self.weight = nn.Parameter(torch.randn(mask.shape) / mask.shape[-2] ** 0.5)

    def forward(self, inputs: Tensor) -> Tensor:
        return self.times(self.members_first(inputs))

    def times(self, inputs: Tensor) -> Tensor:
        matrix = self.weight * self.mask
        return inputs @ (matrix if matrix.ndim == 2 else matrix[:, None])

    def members_first(self, data: Tensor) -> Tensor:
        """Observations or actions, laid out as latents are."""
        return data.movedim(2, 0) if self.own_data else data


class LinearPredictor(nn.Module):
    def __init__(self, mask: Tensor, own_data: bool = False) -> None:
        super().__init__()
        self.linear = LinearMap(mask, own_data)

    def forward(self, latents: Tensor, actions: Tensor) -> Tensor:
        actions = self.linear.members_first(actions).expand(*latents.shape[:-1], -1)
        return self.linear.times(torch.cat([latents, actions], dim=-1))


class LinearDecoder(LinearMap, Decoder):
    def forward(self, latents: Tensor) -> Tensor:
        return self.times(latents)

    def error(self, latents: Tensor, observations: Tensor) -> Tensor:
        return mean_square(self(latents) - self.members_first(observations))
