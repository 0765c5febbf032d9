"""The networks of a model that learns from frames, each chosen by a setting."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from importlib import import_module

import torch
from torch import Tensor, nn

from wm_agents.networks.choices import DECODERS, PREDICTORS, PixelSettings
from wm_agents.networks.encoders.spec import EncoderSpec
from wm_agents.networks.foreground import Foreground
from wm_agents.networks.images import ImageEncoder
from wm_agents.networks.interface import Decoder
from wm_agents.networks.mlp import Sizes
from wm_agents.networks.whitening import WhitenedMeans, Whitening


class ChosenNetworks(ABC):
    """What follows from the settings, whatever is observed."""

    action_size: int
    settings: PixelSettings

    @property
    def latent(self) -> int:
        return self.settings.latent

    @property
    def sizes(self) -> Sizes:
        own = self.settings
        return Sizes(own.latent, self.action_size, own.predictor, own.recurrent, own.action_scale)

    def encoder(self, whitened: bool) -> nn.Module:
        network = self._encoder(self.latent, steady=whitened)
        return nn.Sequential(network, Whitening((self.latent,))) if whitened else network

    def gaussian_encoder(self) -> nn.Module:
        network = self._encoder(2 * self.latent, steady=True)
        whiten = self.settings.whiten
        return nn.Sequential(network, WhitenedMeans(self.latent)) if whiten else network

    def predictor(self) -> nn.Module:
        return PREDICTORS[self.settings.predictor_kind](self.sizes, self.settings)

    @abstractmethod
    def decoder(self, width: int | None = None) -> Decoder: ...

    @abstractmethod
    def _encoder(self, width: int, steady: bool) -> nn.Module: ...


@dataclass(frozen=True)
class PixelNetworks(ChosenNetworks):
    background: Tensor
    """The median of the training frames, uint8 (size, size, 3)."""
    action_size: int
    settings: PixelSettings

    def __post_init__(self) -> None:
        if (shape := tuple(self.background.shape)) != (self.size, self.size, 3):
            raise ValueError(
                f"our networks take square RGB frames, got {shape}. A world made of your env, "
                "with --world or wm_bench.GymWorld, stretches its frames to fit"
            )

    @property
    def size(self) -> int:
        """The side of a frame."""
        return len(self.background)

    def from_images(self, network: nn.Module) -> nn.Module:
        """An encoder of frames, made of a network from floats (n, 3, size, size) to (n, ...)."""
        return ImageEncoder(self._foreground(), network, nn.Identity())

    def _encoder(self, width: int, steady: bool) -> nn.Module:
        own = self.settings
        spec = EncoderSpec(own, self._foreground(), self.size, width, steady)
        return import_module(f"wm_agents.networks.encoders.{own.encoder_kind}").build(spec)

    def decoder(self, width: int | None = None) -> Decoder:
        own = self.settings
        return DECODERS[own.decoder_kind](self._foreground(), self.size, width or self.latent, own)

    def _foreground(self) -> Foreground:
        flat = torch.full_like(self.background, 128)
        return Foreground(self.background if self.settings.median else flat)
