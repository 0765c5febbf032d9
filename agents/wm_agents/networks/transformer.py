"""The Transformer block, and the predictor made of it."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from wm_agents.networks.interface import check_flat
from wm_agents.networks.mlp import Sizes, mlp, projector
from wm_agents.settings import at_least_one


@dataclass(frozen=True)
class TransformerSettings:
    width: int = 64
    """The width of a token."""
    depth: int = 2
    """The number of blocks."""
    heads: int = 2
    """Attention heads in each block."""
    head_width: int = 32
    """The width of each head."""
    hidden: int = 128
    """The width of each block's MLP."""
    dropout: float = 0.0
    """The share of values that training drops."""

    def __post_init__(self) -> None:
        at_least_one(self, "width", "depth", "heads", "head_width", "hidden")


class Block(nn.Module):
    """Attention and an MLP, each after a layer norm and added to the tokens (n, count, width).

    A conditioned block is AdaLN-Zero (Peebles and Xie, 2023): a condition for each token shifts
    and scales its norms and gates its two updates, which start at 0.
    """

    def __init__(self, settings: TransformerSettings, conditioned: bool = False) -> None:
        super().__init__()
        width, inner = settings.width, settings.heads * settings.head_width
        self.settings = settings
        self.norms = nn.ModuleList(
            nn.LayerNorm(width, elementwise_affine=not conditioned) for _ in range(2)
        )
        self.project, self.merge = nn.Linear(width, 3 * inner), nn.Linear(inner, width)
        self.mlp = nn.Sequential(
            nn.Linear(width, settings.hidden),
            nn.GELU(),
            nn.Dropout(settings.dropout),
            nn.Linear(settings.hidden, width),
        )
        self.drop = nn.Dropout(settings.dropout)
        if conditioned:
            self.modulation = nn.Linear(width, 6 * width)
            nn.init.zeros_(self.modulation.weight)
            nn.init.zeros_(self.modulation.bias)

    def forward(
        self, tokens: Tensor, condition: Tensor | None = None, mask: Tensor | None = None
    ) -> Tensor:
        """`mask` (n, 1, count, count) says which tokens each one may attend to."""
        if condition is None:
            tokens = tokens + self._attend(self.norms[0](tokens), mask)
            return tokens + self.drop(self.mlp(self.norms[1](tokens)))
        modulation = self.modulation(condition).unflatten(-1, (3, 2, -1))
        shift, scale, gate = modulation.permute(2, 3, 0, 1, 4)
        inputs = self.norms[0](tokens) * (1 + scale[0]) + shift[0]
        tokens = tokens + gate[0] * self._attend(inputs, mask)
        inputs = self.norms[1](tokens) * (1 + scale[1]) + shift[1]
        return tokens + gate[1] * self.drop(self.mlp(inputs))

    def first_token(self, tokens: Tensor) -> Tensor:
        """What `forward` gives for the first token, (n, width), without working on the others."""
        first = tokens[:, 0] + self._attend(self.norms[0](tokens), None, slice(1))[:, 0]
        return first + self.drop(self.mlp(self.norms[1](first)))

    def first_attention(self, tokens: Tensor) -> Tensor:
        """How the first token's attention is shared out, (n, count), as a mean over the heads."""
        queries, keys, _ = self._split(self.norms[0](tokens))
        logits = queries[:, :, :1] @ keys.mT / self.settings.head_width**0.5
        return logits.softmax(-1).mean(1)[:, 0]

    def _attend(self, inputs: Tensor, mask: Tensor | None, asking: slice = slice(None)) -> Tensor:
        queries, keys, values = self._split(inputs)
        dropout = self.settings.dropout if self.training else 0.0
        mixed = functional.scaled_dot_product_attention(
            queries[:, :, asking], keys, values, mask, dropout
        )
        return self.drop(self.merge(mixed.transpose(1, 2).flatten(2)))

    def _split(self, inputs: Tensor) -> Tensor:
        """Queries, keys and values, as (3, n, heads, count, head width)."""
        projected = self.project(inputs).unflatten(-1, (3, self.settings.heads, -1))
        return projected.permute(2, 0, 3, 1, 4)


class HistoryTransformer(nn.Module):
    """LeWorldModel's predictor: causal attention over the last latents, conditioned on actions.

    Its memory is the `history` − 1 steps before, each a latent, an action and a 1. Zeros are thus
    steps that have not happened.
    """

    def __init__(self, sizes: Sizes, settings: TransformerSettings, history: int) -> None:
        super().__init__()
        self.sizes, width = sizes, settings.width
        self.step_size = sizes.latent + sizes.action_size + 1
        self.memory = (history - 1) * self.step_size
        self.inputs = nn.Identity() if width == sizes.latent else nn.Linear(sizes.latent, width)
        self.actions = mlp(sizes.action_size, 4 * width, width).append(nn.SiLU())
        self.positions = nn.Parameter(torch.randn(history, width))
        self.blocks = nn.ModuleList(Block(settings, True) for _ in range(settings.depth))
        self.head = projector(width, *sizes.hidden, sizes.latent).insert(0, nn.LayerNorm(width))

    def forward(self, states: Tensor, actions: Tensor) -> Tensor:
        check_flat(states, actions)
        sizes = self.sizes
        latents, memory = states.split([sizes.latent, self.memory], dim=-1)
        scaled = sizes.action_scale * actions
        joined = torch.cat([memory, latents, scaled, torch.ones_like(latents[..., :1])], dim=-1)
        steps = joined.reshape(-1, len(self.positions), self.step_size)
        past, moves, happened = steps.split([sizes.latent, sizes.action_size, 1], dim=-1)

        itself = torch.eye(len(self.positions), dtype=torch.bool, device=states.device)
        mask = ((happened.mT > 0) | itself).tril()[:, None]
        tokens, condition = self.inputs(past) + self.positions, self.actions(moves)
        for block in self.blocks:
            tokens = block(tokens, condition, mask)
        predicted = self.head(tokens[:, -1]).float().view(latents.shape)
        return torch.cat([predicted, joined[..., self.step_size :]], dim=-1)


def tokens_across(size: int, patch: int) -> int:
    if patch < 1 or size % patch:
        raise ValueError(f"a ViT's patch must divide the frame's side, {size}; got {patch}")
    return size // patch
