"""The sizes in a LeWorldModel's `config.json`. Its `_target_`s are compared, and never imported."""

import json
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wm_agents.networks.transformer import TransformerSettings
from wm_envs import checks

VITS = {
    "tiny": (192, 12, 3),
    "small": (384, 12, 6),
    "base": (768, 12, 12),
    "large": (1024, 24, 16),
    "huge": (1280, 32, 16),
}
"""The width, depth and heads of each named size."""
MAX_DEPTH, MAX_WIDTH = 1_000, 100_000
IDLE = {"dropout", "emb_dropout", "hidden_dropout_prob", "attention_probs_dropout_prob"}
"""Keys that matter only in training."""


@dataclass(frozen=True)
class Projector:
    widths: tuple[int, int, int]
    norm: str | None
    """`BatchNorm1d`, `LayerNorm` or `Identity`. None where the config leaves it to the weights."""


@dataclass(frozen=True)
class Config:
    size: int
    patch: int
    encoder: TransformerSettings
    projector: Projector | None
    history: int
    """The most frames that the predictor attends to."""
    latent: int
    predictor: TransformerSettings
    predicted: int
    """The width of the predictor's output, before its projector."""
    pred_proj: Projector | None
    action_widths: tuple[int, int, int, int]
    """Of the action encoder, from a block of actions to the predictor's condition."""
    actions: dict[str, Any]
    """Those of `block`, `action_mean` and `action_std` that a user has added to the file."""


def read(path: Path) -> Config:
    try:
        stored = json.loads(path.read_bytes())
    except ValueError as error:
        raise ValueError(f"{path} is not valid JSON: {error}") from None
    try:
        return _parse(stored)
    except ValueError as error:
        raise ValueError(f"{path} describes no LeWorldModel that can be loaded: {error}") from None


class _Section:
    """One object of the config. A key that is not read might change the network, so is refused."""

    def __init__(self, name: str, stored: Any, targets: Collection[str]) -> None:
        if not isinstance(stored, dict):
            raise ValueError(f"{name} must be a JSON object, got {stored!r}")
        self.name, self.left = name, dict(stored)
        target = self.left.pop("_target_", None)
        self.kind = None if target is None else str(target).rpartition(".")[2]
        if self.kind is not None and self.kind not in targets:
            raise ValueError(f"{name} is a {target}, and not a {' or '.join(targets)}")

    def integer(self, key: str, default: int | None = None, maximum: int = MAX_WIDTH) -> int:
        value = self.left.pop(key, None)
        return checks.integer(f"{self.name}.{key}", default if value is None else value, 1, maximum)

    def close(self, *idle: str) -> None:
        if unknown := sorted(self.left.keys() - IDLE - set(idle)):
            raise ValueError(f"{self.name}.{unknown[0]} is not supported")


def _parse(stored: Any) -> Config:
    parts = _Section("the model", stored, ("LeWM", "JEPA")).left
    for name in ("encoder", "predictor", "action_encoder"):
        if name not in parts:
            hint = "; give a model of transformers as hf:FOLDER" if "model_type" in parts else ""
            raise ValueError(f"it has no {name}{hint}")
    size, patch, encoder = _encoder(parts["encoder"])

    section = _Section("predictor", parts["predictor"], ("Predictor", "ARPredictor"))
    history, latent = section.integer("num_frames"), section.integer("input_dim")
    predicted = section.integer("output_dim", latent)
    predictor = TransformerSettings(
        width=section.integer("hidden_dim"),
        depth=section.integer("depth", maximum=MAX_DEPTH),
        heads=section.integer("heads"),
        head_width=section.integer("dim_head", 64),
        hidden=section.integer("mlp_dim"),
    )
    section.close()

    section = _Section("action_encoder", parts["action_encoder"], ("Embedder",))
    first, smoothed, last = (section.integer(f"{k}_dim", 10) for k in ("input", "smoothed", "emb"))
    action_widths = (first, smoothed, section.integer("mlp_scale", 4) * last, last)
    section.close()
    _agree("action_encoder", last, "predictor", latent)

    projector = _projector("projector", parts, "encoder", encoder.width, latent)
    pred_proj = _projector("pred_proj", parts, "predictor", predicted, latent)
    actions = {key: parts[key] for key in ("block", "action_mean", "action_std") if key in parts}
    return Config(
        size=size,
        patch=patch,
        encoder=encoder,
        projector=projector,
        history=history,
        latent=latent,
        predictor=predictor,
        predicted=predicted,
        pred_proj=pred_proj,
        action_widths=action_widths,
        actions=actions,
    )


def _encoder(stored: Any) -> tuple[int, int, TransformerSettings]:
    section = _Section("encoder", stored, ("vit_hf",))
    width, depth, heads = VITS[
        checks.choice("encoder.size", section.left.pop("size", "tiny"), VITS)
    ]
    hidden = section.integer("intermediate_size", 4 * width)
    width = section.integer("hidden_size", width)
    depth = section.integer("num_hidden_layers", depth, MAX_DEPTH)
    heads = section.integer("num_attention_heads", heads)
    size, patch = section.integer("image_size", 224), section.integer("patch_size", 16)
    section.close("pretrained", "use_mask_token")
    return size, patch, TransformerSettings(width, depth, heads, width // heads, hidden)


def _projector(
    name: str, parts: dict[str, Any], source: str, width: int, latent: int
) -> Projector | None:
    """The MLP, if there is one, from the `width` numbers that `source` gives to a latent."""
    if parts.get(name) is None:
        _agree(source, width, "predictor", latent)
        return None
    section = _Section(name, parts[name], ("MLP",))
    inputs = section.integer("input_dim")
    widths = (inputs, section.integer("hidden_dim"), section.integer("output_dim", inputs))
    _agree(source, width, name, inputs)
    _agree(name, widths[-1], "predictor", latent)
    norm = _layer(section, "norm_fn", ("BatchNorm1d", "LayerNorm", "Identity"))
    _layer(section, "act_fn", ("GELU",))
    section.close()
    return Projector(widths, norm)


def _layer(section: _Section, key: str, valid: Collection[str]) -> str | None:
    if (stored := section.left.pop(key, None)) is None:
        return None
    layer = _Section(f"{section.name}.{key}", stored, valid)
    layer.close("_partial_")
    return layer.kind


def _agree(source: str, gives: int, sink: str, takes: int) -> None:
    if gives != takes:
        raise ValueError(f"its {source} gives {gives} numbers, but its {sink} takes {takes}")
