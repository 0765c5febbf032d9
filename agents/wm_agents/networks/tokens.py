"""A predictor for a latent that is a set of tokens."""

import torch
from torch import Tensor, nn

from wm_agents.networks.mlp import Sizes, mlp
from wm_agents.networks.transformer import Block, TransformerSettings


class TokenPredictor(nn.Module):
    """A Transformer over tokens (..., count, width), conditioned on the action.

    It gives each next token as a new part, and a share of the present token. A small network could
    not redraw what stays as it is, and would have to cancel what does not.
    """

    centre: Tensor
    """(count, width): it works on the tokens less this, which should be their mean."""

    def __init__(self, count: int, width: int, sizes: Sizes, settings: TransformerSettings) -> None:
        super().__init__()
        inner, self.action_scale = settings.width, sizes.action_scale
        self.register_buffer("centre", torch.zeros(count, width))
        self.inputs, self.actions = nn.Linear(width, inner), mlp(sizes.action_size, inner, inner)
        self.positions = nn.Parameter(torch.randn(count, inner))
        self.blocks = nn.ModuleList(Block(settings, True) for _ in range(settings.depth))
        self.norm = nn.LayerNorm(inner)
        self.new, self.share = nn.Linear(inner, width), nn.Linear(inner, 1)

    def forward(self, latents: Tensor, actions: Tensor) -> Tensor:
        moves = self.actions(self.action_scale * actions.reshape(-1, 1, actions.shape[-1]))
        present = (latents - self.centre).reshape(-1, *self.centre.shape)
        tokens, condition = self.inputs(present) + self.positions + moves, nn.functional.silu(moves)
        for block in self.blocks:
            tokens = block(tokens, condition)
        tokens = self.norm(tokens)
        following = torch.addcmul(self.new(tokens) + self.centre, self.share(tokens), present)
        return following.view(latents.shape)
