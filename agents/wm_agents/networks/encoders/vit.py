"""A Vision Transformer (Dosovitskiy et al., 2021), then a projector with batch norm."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from wm_agents.networks.encoders.spec import EncoderSpec
from wm_agents.networks.images import ImageEncoder
from wm_agents.networks.recomputing import Recomputing
from wm_agents.networks.transformer import Block, TransformerSettings, tokens_across


def build(spec: EncoderSpec) -> nn.Module:
    own = spec.settings
    head = spec.projector(own.vit.width)
    return ImageEncoder(spec.foreground, VisionTransformer(spec.size, own.patch, own.vit), head)


class VisionTransformer(Recomputing):
    """Images (n, 3, size, size) as the last value of a class token, (n, width)."""

    def __init__(self, size: int, patch: int, settings: TransformerSettings) -> None:
        super().__init__()
        self.side = tokens_across(size, patch)
        self.patches = nn.Conv2d(3, settings.width, patch, stride=patch)
        # The first row is the class token.
        self.positions = nn.Parameter(0.02 * torch.randn(1 + self.side**2, settings.width))
        self.blocks = nn.Sequential(*(Block(settings) for _ in range(settings.depth - 1)))
        self.last = Block(settings)
        self.norm = nn.LayerNorm(settings.width)

    def forward(self, images: Tensor) -> Tensor:
        return self.norm(self.through(self.last.first_token, self._tokens(images)))

    def attention(self, images: Tensor) -> Tensor:
        """The class token's attention to each patch in the last block, (n, rows, columns)."""
        weights = self.last.first_attention(self._tokens(images))
        return weights[:, 1:].unflatten(1, (self.side, self.side))

    def _tokens(self, images: Tensor) -> Tensor:
        """As the last block gets them."""
        patches = self.patches(images).flatten(2).mT
        tokens = functional.pad(patches, (0, 0, 1, 0)) + self.positions
        for block in self.blocks:
            tokens = self.through(block, tokens)
        return tokens
