"""A LeWorldModel's weights, put into networks made of our own blocks."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from wm_agents.networks.encoders.vit import VisionTransformer
from wm_agents.networks.transformer import Block, TransformerSettings
from wm_bench.foreign.leworldmodel_config import Config, Projector
from wm_bench.foreign.torch_weights import Weights

VIT_NAMES = {
    "encoder.encoder.layer.": "encoder.layers.",
    ".attention.attention.query.": ".attention.q_proj.",
    ".attention.attention.key.": ".attention.k_proj.",
    ".attention.attention.value.": ".attention.v_proj.",
    ".attention.output.dense.": ".attention.o_proj.",
    ".intermediate.dense.": ".mlp.fc1.",
    ".output.dense.": ".mlp.fc2.",
}
"""From the names of transformers 4, which the published weights have, to those of later ones."""
VIT_EPSILON, MODULATED_EPSILON = 1e-12, 1e-6
"""Of the layer norms in the ViT, and of those that an action shifts and scales."""


class Predictor(nn.Module):
    """Causal attention over the last latents, each conditioned on the actions taken from it."""

    def __init__(self, config: Config, weights: Weights) -> None:
        super().__init__()
        settings, inner = config.predictor, "predictor.transformer"
        positions = weights.take("predictor.pos_embedding", 1, config.history, config.latent)
        self.positions = nn.Parameter(positions[0])
        self.inputs = _resize(config.latent, settings.width, weights, f"{inner}.input_proj")
        self.actions = nn.Sequential(
            _action_encoder(config.action_widths, weights),
            _resize(config.latent, settings.width, weights, f"{inner}.cond_proj"),
            nn.SiLU(),
        )
        self.blocks = nn.ModuleList(
            _conditioned_block(settings, weights, f"{inner}.layers.{index}")
            for index in range(settings.depth)
        )
        self.head = nn.Sequential(
            nn.LayerNorm(settings.width),
            _resize(settings.width, config.predicted, weights, f"{inner}.output_proj"),
            _projector(config.pred_proj, weights, "pred_proj"),
        )
        weights.fill(self.head[0], f"{inner}.norm")

    def forward(self, latents: Tensor, actions: Tensor, last: Tensor) -> Tensor:
        """What follows step `last` (n,) of latents (n, steps, k) and actions (n, steps, m)."""
        steps = latents.shape[1]
        mask = torch.ones(steps, steps, dtype=torch.bool, device=latents.device).tril()
        tokens, condition = self.inputs(latents + self.positions[:steps]), self.actions(actions)
        for block in self.blocks:
            tokens = block(tokens, condition, mask)
        return self.head(tokens[torch.arange(len(last), device=last.device), last]).float()


def build(config: Config, path: Path) -> tuple[nn.Module, Predictor]:
    """The encoder, from normalised images to latents, and the predictor."""
    weights = Weights(path, _rename)
    # So a config's sizes take no memory until the file has borne them out.
    with torch.device("meta"):
        vit = _vit(config, weights)
        encoder = nn.Sequential(vit, _projector(config.projector, weights, "projector"))
        predictor = Predictor(config, weights)
    weights.close()
    return encoder, predictor


def _rename(name: str) -> str:
    for old, new in VIT_NAMES.items():
        name = name.replace(old, new)
    return name


def _vit(config: Config, weights: Weights) -> nn.Module:
    vit, width = VisionTransformer(config.size, config.patch, config.encoder), config.encoder.width
    weights.fill(vit.patches, "encoder.embeddings.patch_embeddings.projection")
    positions = weights.take("encoder.embeddings.position_embeddings", 1, *vit.positions.shape)[0]
    first = positions[:1] + weights.take("encoder.embeddings.cls_token", 1, 1, width)[0]
    vit.positions = nn.Parameter(torch.cat([first, positions[1:]]))
    weights.left.pop("encoder.embeddings.mask_token", None)
    blocks: list[Any] = [*vit.blocks, vit.last]
    for index, block in enumerate(blocks):
        name = f"encoder.layers.{index}"
        for key, shape in (("weight", (width, width)), ("bias", (width,))):
            parts = [weights.take(f"{name}.attention.{x}_proj.{key}", *shape) for x in "qkv"]
            setattr(block.project, key, nn.Parameter(torch.cat(parts)))
        weights.fill(block.merge, f"{name}.attention.o_proj")
        weights.fill(block.norms[0], f"{name}.layernorm_before")
        weights.fill(block.norms[1], f"{name}.layernorm_after")
        weights.fill(block.mlp[0], f"{name}.mlp.fc1")
        weights.fill(block.mlp[-1], f"{name}.mlp.fc2")
    weights.fill(vit.norm, "encoder.layernorm")
    for module in vit.modules():
        if isinstance(module, nn.LayerNorm):
            module.eps = VIT_EPSILON
    return vit


def _conditioned_block(settings: TransformerSettings, weights: Weights, name: str) -> nn.Module:
    """Ours, with a further layer norm at the start of the attention and of the MLP."""
    block: Any = Block(settings, conditioned=True)
    width, inner = settings.width, settings.heads * settings.head_width
    for norm in block.norms:
        norm.eps = MODULATED_EPSILON
    block.project = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * inner, bias=False))
    weights.fill(block.project[0], f"{name}.attn.norm")
    weights.fill(block.project[1], f"{name}.attn.to_qkv")
    if settings.heads == 1 and inner == width:
        block.merge = nn.Identity()
    weights.fill(block.merge, f"{name}.attn.to_out.0")
    block.mlp.insert(0, nn.LayerNorm(width))
    weights.fill(block.mlp, f"{name}.mlp.net")
    weights.fill(block.modulation, f"{name}.adaLN_modulation.1")
    # Theirs has the attention's shift, scale and gate, then the MLP's. Ours has both shifts first.
    for key, tensor in block.modulation.state_dict().items():
        ordered = tensor.unflatten(0, (2, 3, width)).transpose(0, 1).flatten(0, 2)
        setattr(block.modulation, key, nn.Parameter(ordered))
    return block


def _action_encoder(widths: tuple[int, int, int, int], weights: Weights) -> nn.Module:
    inputs, smoothed, hidden, outputs = widths
    first, name = nn.Linear(inputs, smoothed), "action_encoder.patch_embed"
    first.weight = nn.Parameter(weights.take(f"{name}.weight", smoothed, inputs, 1)[..., 0])
    first.bias = nn.Parameter(weights.take(f"{name}.bias", smoothed))
    rest = nn.Sequential(nn.Linear(smoothed, hidden), nn.SiLU(), nn.Linear(hidden, outputs))
    weights.fill(rest, "action_encoder.embed")
    return nn.Sequential(first, rest)


def _projector(projector: Projector | None, weights: Weights, name: str) -> nn.Module:
    if projector is None:
        return nn.Identity()
    norms = {"BatchNorm1d": nn.BatchNorm1d, "LayerNorm": nn.LayerNorm, "Identity": nn.Identity}
    if projector.norm is not None:
        norm = norms[projector.norm]
    elif f"{name}.net.1.running_mean" in weights.left:
        norm = nn.BatchNorm1d
    else:
        norm = nn.LayerNorm if f"{name}.net.1.weight" in weights.left else nn.Identity
    inputs, hidden, outputs = projector.widths
    layers = nn.Sequential(
        nn.Linear(inputs, hidden), norm(hidden), nn.GELU(), nn.Linear(hidden, outputs)
    )
    weights.fill(layers, f"{name}.net")
    return layers


def _resize(inputs: int, outputs: int, weights: Weights, name: str) -> nn.Module:
    """A linear layer, which there is only where the widths differ."""
    layer = nn.Identity() if inputs == outputs else nn.Linear(inputs, outputs)
    weights.fill(layer, name)
    return layer
