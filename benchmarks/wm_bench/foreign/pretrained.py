"""An image encoder from the Hugging Face hub or a folder, through transformers."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec
from inspect import signature
from typing import Any

import torch
from torch import Tensor, nn

from wm_bench.foreign.blame import blame
from wm_bench.foreign.frames import FrameReader
from wm_bench.foreign.pretrained_config import network_class, read_config
from wm_bench.foreign.pretrained_preprocessing import read_preprocessing
from wm_envs.extras import require

UNUSED = ("pooler", "mask_token", "predictor.")
"""Parts of the names of tensors that a model's weights may lack."""
LATENTS = {
    "logits": "input to its classifier",
    "image_embeds": "projected pooled output",
    "pooler_output": "pooled output",
}
"""The outputs that are a latent as they stand. A classifier is taken off before the call."""


class PretrainedEncoder(nn.Module):
    """The latent is the model's pooled output, or failing that its class token or mean token."""

    def __init__(self, network: Any, reader: FrameReader, pooled: bool) -> None:
        super().__init__()
        self.network, self.reader, self.pooled, self.size = network, reader, pooled, reader.size
        self.token = _token_side(network)
        self.has_class_token = any("cls_token" in name for name, _ in network.named_parameters())
        self.options: dict[str, bool] = {}
        """Keywords of the network's call."""
        self.notes: tuple[str, ...] = ()
        """What a reader of its scores should know."""

    def encode(self, frames: Tensor) -> Tensor:
        """uint8 frames (..., size, size, 3) as latents (..., ·)."""
        return self.reader(frames, lambda images: self.read_out(images)[0])

    def read_out(self, images: Tensor) -> tuple[Tensor, str]:
        """The latents (n, k) of normalised images, and what they are, in words."""
        # A model of both images and text, such as CLIP, has its own method for images alone.
        call = getattr(self.network, "get_image_features", self.network)
        output = call(**_inputs(self.network.config, self.token, images), **self.options)
        if isinstance(output, Tensor):
            return output.flatten(1), "pooled output"
        for key, words in LATENTS.items():
            if self.pooled and output.get(key) is not None:
                return output[key].flatten(1), words
        hidden = output.last_hidden_state
        if hidden.ndim == 4:
            return hidden.mean((2, 3)), "last feature map, averaged over the image"
        if self.has_class_token:
            return hidden[:, 0], "last class token"
        return hidden.mean(1), "last tokens, averaged"


class PatchTokens(PretrainedEncoder):
    """The latent is (tokens, width): one token for each place in the frame."""

    def read_out(self, images: Tensor) -> tuple[Tensor, str]:
        tower = getattr(self.network, "vision_model", self.network)
        inputs = _inputs(self.network.config, self.token, images)
        hidden = tower(**inputs, **self.options).last_hidden_state
        if hidden.ndim == 4:
            return hidden.flatten(2).mT, "last feature map"
        # A class token and any registers come first.
        return hidden[:, -((self.size // self.token) ** 2) :], "last patch tokens"


def load(name: str, tokens: bool = False) -> PretrainedEncoder:
    """The encoder of that name on the hub, or in a folder that `save_pretrained` wrote, on the CPU.

    Only safetensors are read, and no code of the model's is run.
    """
    transformers = require("transformers", "hf")
    _check_torchvision()
    with _quiet(transformers.logging):
        config = read_config(transformers, name)
        usual, mean, deviation = read_preprocessing(transformers, name, config)
        network, pooled = _network(transformers, name, config)
    # A ViT drops the pixels that fill no whole token, and the nuisance may be among them.
    reader = FrameReader(usual - usual % _token_side(network), mean, deviation, bf16=True)
    model = (PatchTokens if tokens else PretrainedEncoder)(network, reader, pooled)
    model.eval().requires_grad_(False)
    # Some ViTs take another size than their own only when told to.
    own = getattr(getattr(config, "vision_config", config), "image_size", model.size)
    if model.size != own and "interpolate_pos_encoding" in signature(network.forward).parameters:
        model.options = {"interpolate_pos_encoding": True}
    with blame(f"{name} cannot encode an image of {model.size} × {model.size} px"):
        latent, words = model.read_out(torch.zeros(1, 3, model.size, model.size))
    model.notes = (
        f"The latent is the model's {words}: {' × '.join(map(str, latent.shape[1:]))} numbers.",
        f"It sees the whole frame at {model.size} px, with no crop."
        + (f" Its usual size is {usual} px." if model.size != usual else ""),
    )
    if config.model_type == "vjepa2":
        model.notes += (f"It takes clips, so it is given each frame {config.tubelet_size} times.",)
    return model


def _check_torchvision() -> None:
    """transformers imports it if it is there, and does not say so when that fails."""
    if find_spec("torchvision"):
        with blame(
            f"torchvision cannot be imported beside torch {torch.__version__} (install both from "
            "the same index, or uninstall torchvision, which of these models only timm's need)"
        ):
            import_module("torchvision")


def _inputs(config: Any, side: int, images: Tensor) -> dict[str, Any]:
    """The keywords that give images (n, 3, size, size) to a network with tokens of that side."""
    count, across = len(images), images.shape[-1] // side
    match config.model_type:
        case "vit_mae":
            # It sorts its tokens by this noise, and their order changes the rounding.
            order = torch.arange(across**2, dtype=torch.float32, device=images.device)
            return {"pixel_values": images, "noise": order.expand(count, -1)}
        case "vjepa2":
            clips = images[:, None].expand(-1, config.tubelet_size, -1, -1, -1)
            return {"pixel_values_videos": clips, "skip_predictor": True}
        case "siglip2" | "siglip2_vision_model":
            squares = images.reshape(count, 3, across, side, across, side).permute(0, 2, 4, 3, 5, 1)
            return {
                "pixel_values": squares.reshape(count, across**2, 3 * side**2),
                "pixel_attention_mask": None,
                "spatial_shapes": torch.full((count, 2), across),
            }
    return {"pixel_values": images}


def _token_side(network: Any) -> int:
    """In pixels, and 1 if the network has no square tokens."""
    for module in network.modules():
        if hasattr(module, "strict_img_size"):  # The layer that makes the tokens in timm.
            return module.patch_size[0]
    side = getattr(getattr(network.config, "vision_config", network.config), "patch_size", 1)
    return side if isinstance(side, int) else 1


def _network(transformers: Any, name: str, config: Any) -> tuple[nn.Module, bool]:
    """The network without its task's head, and whether all of its pooler was trained."""
    # Left to itself, transformers would ask a service on the hub to convert pickled weights.
    with blame(f"the weights of {name} cannot be fetched"):
        found = any(
            transformers.utils.cached_file(name, file, _raise_exceptions_for_missing_entries=False)
            for file in ("model.safetensors", "model.safetensors.index.json")
        )
    if not found:
        raise ValueError(f"{name} has no model.safetensors; pickles are not read")
    config.transformers_weights = None  # This could name another file.
    with blame(f"the weights of {name} are damaged, or do not fit its config"):
        network, report = network_class(transformers, config).from_pretrained(
            name, config=config, use_safetensors=True, dtype=torch.float32, output_loading_info=True
        )
    missing = sorted(report["missing_keys"])
    needed = [key for key in missing if not any(part in key for part in UNUSED)]
    if needed:
        raise ValueError(
            f"the weights of {name} lack {len(needed)} of its tensors, such as {needed[0]}"
        )
    if hasattr(network, "classifier"):
        network.classifier = nn.Identity()
    for module in network.modules():
        if hasattr(module, "strict_img_size"):
            module.strict_img_size = False  # timm would refuse a size rounded to whole tokens.
    return network, not any("pooler" in key for key in missing)


@contextmanager
def _quiet(logging: Any) -> Iterator[None]:
    """transformers would warn of an unused head, and of a random pooler that is not used either."""
    level = logging.get_verbosity()
    logging.set_verbosity_error()
    try:
        yield
    finally:
        logging.set_verbosity(level)
