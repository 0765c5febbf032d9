"""A LeWorldModel's networks, made of our own blocks, sized by its config and given its weights."""

from typing import Any

import torch
from torch import Tensor, nn

from wm_agents.networks.encoders.vit import VisionTransformer
from wm_agents.networks.mlp import mlp, projector
from wm_agents.networks.transformer import Block, TransformerSettings
from wm_bench.foreign.leworldmodel_config import MAX_DEPTH, Section
from wm_bench.foreign.torch_weights import Weights
from wm_envs import checks

VITS = {
    "tiny": (192, 12, 3),
    "small": (384, 12, 6),
    "base": (768, 12, 12),
    "large": (1024, 24, 16),
    "huge": (1280, 32, 16),
}
"""The width, depth and heads of each named size."""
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

    def __init__(self, parts: dict[str, Any], weights: Weights) -> None:
        super().__init__()
        section = Section("predictor", parts["predictor"], ("Predictor", "ARPredictor"))
        history, latent = section.integer("num_frames"), section.integer("input_dim")
        predicted = section.integer("output_dim", latent)
        settings = TransformerSettings(
            width=section.integer("hidden_dim"),
            depth=section.integer("depth", maximum=MAX_DEPTH),
            heads=section.integer("heads"),
            head_width=section.integer("dim_head", 64),
            hidden=section.integer("mlp_dim"),
        )
        section.close()
        inner = "predictor.transformer"
        positions = weights.take("predictor.pos_embedding", 1, history, latent)
        self.positions = nn.Parameter(positions[0])
        self.inputs = _resize(latent, settings.width, weights, f"{inner}.input_proj")
        self.actions = _action_encoder(parts["action_encoder"], weights, latent)
        self.actions.append(_resize(latent, settings.width, weights, f"{inner}.cond_proj"))
        self.actions.append(nn.SiLU())
        self.action_width: Any = self.actions[0].in_features
        self.blocks = nn.ModuleList(
            _conditioned_block(settings, weights, f"{inner}.layers.{index}")
            for index in range(settings.depth)
        )
        self.head = nn.Sequential(
            weights.fill(nn.LayerNorm(settings.width), f"{inner}.norm"),
            _resize(settings.width, predicted, weights, f"{inner}.output_proj"),
            _projector(parts, weights, "pred_proj", "predictor", predicted, latent),
        )

    def forward(self, latents: Tensor, actions: Tensor, last: Tensor) -> Tensor:
        """What follows step `last` (n,) of latents (n, steps, k) and actions (n, steps, m)."""
        steps = latents.shape[1]
        mask = torch.ones(steps, steps, dtype=torch.bool, device=latents.device).tril()
        tokens, condition = self.inputs(latents + self.positions[:steps]), self.actions(actions)
        for block in self.blocks:
            tokens = block(tokens, condition, mask)
        return self.head(tokens[torch.arange(len(last), device=last.device), last]).float()


def build(parts: dict[str, Any], weights: Weights) -> tuple[int, nn.Module, Predictor]:
    """The side of an image, the encoder from normalised images to latents, and the predictor."""
    # So a config's sizes take no memory until the file has borne them out.
    with torch.device("meta"):
        size, vit = _vit(parts["encoder"], weights)
        predictor = Predictor(parts, weights)
        widths = vit.positions.shape[1], predictor.positions.shape[1]
        encoder = nn.Sequential(vit, _projector(parts, weights, "projector", "encoder", *widths))
    weights.close()
    return size, encoder, predictor


def _vit(stored: Any, weights: Weights) -> tuple[int, VisionTransformer]:
    section = Section("encoder", stored, ("vit_hf",))
    named = checks.choice("encoder.size", section.left.pop("size", "tiny"), VITS)
    width, depth, heads = VITS[named]
    hidden = section.integer("intermediate_size", 4 * width)
    width = section.integer("hidden_size", width)
    depth = section.integer("num_hidden_layers", depth, MAX_DEPTH)
    heads = section.integer("num_attention_heads", heads)
    size, patch = section.integer("image_size", 224), section.integer("patch_size", 16)
    section.close("pretrained", "use_mask_token")
    settings = TransformerSettings(width, depth, heads, width // heads, hidden)
    vit = VisionTransformer(size, patch, settings)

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
    return size, vit


def _conditioned_block(settings: TransformerSettings, weights: Weights, name: str) -> nn.Module:
    """Ours, with a further layer norm at the start of the attention and of the MLP."""
    block: Any = Block(settings, conditioned=True)
    width, inner = settings.width, settings.heads * settings.head_width
    for norm in block.norms:
        norm.eps = MODULATED_EPSILON
    block.project = nn.Sequential(
        weights.fill(nn.LayerNorm(width), f"{name}.attn.norm"),
        weights.fill(nn.Linear(width, 3 * inner, bias=False), f"{name}.attn.to_qkv"),
    )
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


def _action_encoder(stored: Any, weights: Weights, latent: int) -> nn.Sequential:
    section = Section("action_encoder", stored, ("Embedder",))
    inputs, smoothed, last = (section.integer(f"{k}_dim", 10) for k in ("input", "smoothed", "emb"))
    hidden = section.integer("mlp_scale", 4) * last
    section.close()
    _agree("action_encoder", last, "predictor", latent)
    first, name = nn.Linear(inputs, smoothed), "action_encoder.patch_embed"
    first.weight = nn.Parameter(weights.take(f"{name}.weight", smoothed, inputs, 1)[..., 0])
    first.bias = nn.Parameter(weights.take(f"{name}.bias", smoothed))
    return nn.Sequential(first, weights.fill(mlp(smoothed, hidden, last), "action_encoder.embed"))


def _projector(
    parts: dict[str, Any], weights: Weights, name: str, source: str, width: int, latent: int
) -> nn.Module:
    """The MLP, if there is one, from the `width` numbers that `source` gives to a latent."""
    if parts.get(name) is None:
        _agree(source, width, "predictor", latent)
        return nn.Identity()
    section = Section(name, parts[name], ("MLP",))
    _agree(source, width, name, section.integer("input_dim"))
    _agree(name, section.integer("output_dim", width), "predictor", latent)
    hidden = section.integer("hidden_dim")
    norm = section.layer("norm_fn", ("BatchNorm1d", "LayerNorm", "Identity"))
    section.layer("act_fn", ("GELU",))
    section.close()
    if norm is None and f"{name}.net.1.weight" in weights.left:  # The config leaves it to these.
        norm = "BatchNorm1d" if f"{name}.net.1.running_mean" in weights.left else "LayerNorm"
    layers = projector(width, hidden, latent, normalise=getattr(nn, norm or "Identity"))
    return weights.fill(layers, f"{name}.net")


def _resize(inputs: int, outputs: int, weights: Weights, name: str) -> nn.Module:
    """A linear layer, which there is only where the widths differ."""
    return nn.Identity() if inputs == outputs else weights.fill(nn.Linear(inputs, outputs), name)


def _agree(source: str, gives: int, sink: str, takes: int) -> None:
    if gives != takes:
        raise ValueError(f"its {source} gives {gives} numbers, but its {sink} takes {takes}")
