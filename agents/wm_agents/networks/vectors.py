"""The networks of a full form that learns from vectors."""

from dataclasses import dataclass

import torch
from torch import nn

from wm_agents.networks.interface import Decoder
from wm_agents.networks.linear import LinearDecoder, LinearMap
from wm_agents.networks.mlp import Sizes
from wm_agents.networks.predictors import ResidualPredictor
from wm_agents.networks.whitening import Whitening


@dataclass(frozen=True)
class VectorNetworks:
    """A linear encoder and decoder, round predictors that are neural networks."""

    observation_size: int
    sizes: Sizes

    @property
    def latent(self) -> int:
        return self.sizes.latent

    @property
    def action_size(self) -> int:
        return self.sizes.action_size

    def encoder(self, whitened: bool) -> nn.Module:
        linear = LinearMap(torch.ones(self.observation_size, self.latent))
        return nn.Sequential(linear, Whitening((self.latent,))) if whitened else linear

    def gaussian_encoder(self) -> nn.Module:
        return nn.Linear(self.observation_size, 2 * self.latent)

    def predictor(self) -> nn.Module:
        return ResidualPredictor(self.sizes)

    def decoder(self, width: int | None = None) -> Decoder:
        return LinearDecoder(torch.ones(width or self.latent, self.observation_size))
