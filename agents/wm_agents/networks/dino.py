"""A pretrained DINOv2 (Oquab et al., 2024), as an encoder that never trains."""

import zlib
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from wm_agents.device import mixed_precision, send

IMAGENET = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
"""Each channel's mean and deviation, by which DINOv2's images were normalised."""
CLASSES = {"dinov2": "Dinov2Model", "dinov2_with_registers": "Dinov2WithRegistersModel"}
CPU_TOKENS, GPU_TOKENS = 400, 2**16
"""At a time. The activations of many more would not stay in a CPU's cache."""


class FrozenDino(nn.Module):
    """uint8 frames (..., size, size, 3), resized to `side`, as patch tokens (..., count, width).

    The network is no submodule, so no checkpoint or snapshot repeats its 88 MB or more. They hold
    a checksum of its weights.
    """

    checksum: Tensor

    def __init__(self, name: str, side: int) -> None:
        super().__init__()
        network, checksum = _pretrained(name)
        patch = network.config.patch_size
        if side < patch or side % patch:
            raise ValueError(f"side must be a multiple of {name}'s patch, {patch}; got {side}")
        self.name, self.side = name, side
        self.count, self.width = (side // patch) ** 2, network.config.hidden_size
        self.register_buffer("checksum", torch.tensor(checksum))
        self.register_load_state_dict_post_hook(_check_weights)

    @torch.no_grad()
    def forward(self, frames: Tensor) -> Tensor:
        device, tokens = frames.device, []
        network = _pretrained(self.name)[0].to(device)
        mean, deviation = send(torch.tensor(IMAGENET)[..., None, None], device)
        images = frames.reshape(-1, *frames.shape[-3:]).permute(0, 3, 1, 2)
        for part in images.split((CPU_TOKENS if frames.is_cpu else GPU_TOKENS) // self.count + 1):
            part = functional.interpolate(part / 255, self.side, mode="bilinear", antialias=True)
            with mixed_precision(device, True):
                hidden = network((part - mean) / deviation).last_hidden_state
            tokens.append(hidden[:, -self.count :].float())  # The others come first.
        return torch.cat(tokens).view(*frames.shape[:-3], self.count, self.width)


def _check_weights(encoder: Any, _: Any) -> None:
    if int(encoder.checksum) != _pretrained(encoder.name)[1]:
        raise ValueError(f"{encoder.name} now has other weights than this model was trained on")


@cache
def _pretrained(name: str) -> tuple[Any, int]:
    """From the Hugging Face hub or a folder, with its checksum. Only safetensors are read."""
    if not find_spec("transformers"):
        raise ValueError(
            'DINOv2 needs transformers: in a clone of wm-envs, run pip install ".[hf]"'
        )
    transformers = import_module("transformers")
    kind = transformers.PretrainedConfig.get_config_dict(name)[0].get("model_type")
    if kind not in CLASSES:
        raise ValueError(f"{name} is no DINOv2: the model_type in its config.json is {kind}")
    # A model's first weights must not depend on whether this was loaded before.
    with torch.random.fork_rng([]):
        network, report = getattr(transformers, CLASSES[kind]).from_pretrained(
            name, use_safetensors=True, attn_implementation="sdpa", output_loading_info=True
        )
    if report["missing_keys"]:
        raise ValueError(f"the weights of {name} lack {min(report['missing_keys'])}")
    # Sorted by value, as releases of transformers name and order the weights differently.
    sums = sorted(zlib.crc32(own.float().numpy(force=True)) for own in network.parameters())
    return network.float().eval().requires_grad_(False), zlib.crc32(str(sums).encode())
