"""An image encoder from the Hugging Face hub or a folder, through transformers."""

from collections.abc import Iterator
from contextlib import contextmanager
from inspect import signature
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from wm_bench.foreign.frames import FrameReader
from wm_envs import checks
from wm_envs.extras import require


class PretrainedEncoder(nn.Module):
    """The latent is the model's pooled output, or failing that its class token or mean token."""

    def __init__(self, network: Any, reader: FrameReader, pooled: bool) -> None:
        super().__init__()
        self.network, self.reader, self.pooled, self.size = network, reader, pooled, reader.size
        self.has_class_token = any("cls_token" in name for name, _ in network.named_parameters())
        self.options: dict[str, bool] = {}
        """Keywords of the network's call."""
        self.notes: tuple[str, ...] = ()
        """What a reader of its scores should know."""

    def encode(self, frames: Tensor) -> Tensor:
        """uint8 frames (..., size, size, 3) as latents (..., k)."""
        return self.reader(frames, lambda images: self.read_out(images)[0])

    def read_out(self, images: Tensor) -> tuple[Tensor, str]:
        """The latents (n, k) of normalised images, and what they are, in words."""
        # A model of both images and text, such as CLIP, has its own method for images alone.
        call = getattr(self.network, "get_image_features", self.network)
        output = call(pixel_values=images, **self.options)
        pooled = output if isinstance(output, Tensor) else output.get("pooler_output")
        if self.pooled and pooled is not None:
            return pooled.flatten(1), "pooled output"
        hidden = output.last_hidden_state
        if hidden.ndim == 4:
            return hidden.mean((2, 3)), "last feature map, averaged over the image"
        if self.has_class_token:
            return hidden[:, 0], "last class token"
        return hidden.mean(1), "last tokens, averaged"


def load(name: str) -> PretrainedEncoder:
    """The encoder of that name on the hub, or in a folder that `save_pretrained` wrote, on the CPU.

    Only safetensors are read, and no code of the model's is run.
    """
    transformers = require("transformers", "hf")
    with _quiet(transformers.logging):
        config = _config(transformers, name)
        usual, mean, deviation = _preprocessing(transformers, name)
        network, pooled = _network(transformers, name, config)
    vision = getattr(config, "vision_config", config)
    # A ViT drops the pixels that fill no whole token, and the nuisance may be among them.
    token = patch if isinstance(patch := getattr(vision, "patch_size", 1), int) else 1
    reader = FrameReader(usual - usual % token, mean, deviation, bf16=True)
    model = PretrainedEncoder(network, reader, pooled)
    model.eval().requires_grad_(False)
    # Some ViTs take another size than their own only when told to.
    own = getattr(vision, "image_size", model.size)
    if model.size != own and "interpolate_pos_encoding" in signature(network.forward).parameters:
        model.options = {"interpolate_pos_encoding": True}
    with _blame(f"{name} cannot encode an image of {model.size} × {model.size} px"):
        latent, words = model.read_out(torch.zeros(1, 3, model.size, model.size))
    model.notes = (
        f"The latent is the model's {words}: {latent.shape[-1]} numbers.",
        f"It sees the whole frame at {model.size} px, with no crop."
        + (f" Its usual size is {usual} px." if model.size != usual else ""),
    )
    return model


def _config(transformers: Any, name: str) -> Any:
    if Path(name).is_dir() and not (Path(name) / "config.json").is_file():
        raise ValueError(f"the folder {name!r} has no config.json")
    with _blame(f"{name!r} is no folder or model on the Hugging Face hub that can be read"):
        stored, _ = transformers.PretrainedConfig.get_config_dict(name)
    kind = stored.get("model_type")
    if not isinstance(kind, str) or kind not in transformers.CONFIG_MAPPING:
        why = "needs code of its own, which is never run" if "auto_map" in stored else "is unknown"
        raise ValueError(f"{name} is no model of transformers: its model_type, {kind!r}, {why}")
    if "quantization_config" in stored:
        raise ValueError(f"{name} is quantised; use the model that it was made from")
    with _blame(f"the config of {name} cannot be used"):
        config = transformers.CONFIG_MAPPING[kind].from_dict(_without_kernels(stored))
    if type(config) not in transformers.MODEL_MAPPING or config.is_encoder_decoder:
        raise ValueError(f"{name} is no image encoder: it is a model of the type {kind!r}")
    with _blame(f"transformers cannot build {name}"):
        network = _network_class(transformers, config)
        inputs = signature(network.forward).parameters
    if "pixel_values" not in inputs:
        raise ValueError(f"{name} is no image encoder: a {kind!r} takes {network.main_input_name}")
    if hasattr(config, "mask_ratio"):
        config.mask_ratio = 0.0  # A masked autoencoder would drop most of the frame, at random.
    return config


def _without_kernels(stored: dict[str, Any]) -> dict[str, Any]:
    """A config may name a kernel on the hub, which transformers would fetch and run."""
    return {
        key: _without_kernels(value) if isinstance(value, dict) else value
        for key, value in stored.items()
        if "_implementation" not in key
    }


def _network_class(transformers: Any, config: Any) -> Any:
    classes = transformers.MODEL_MAPPING[type(config)]
    return classes[0] if isinstance(classes, tuple | list) else classes


def _preprocessing(transformers: Any, name: str) -> tuple[int, list[float], list[float]]:
    """The side of the network's input, and each channel's mean and deviation with white at 1."""
    # The processor itself is not built, as most of them need torchvision.
    with _blame(f"{name} has no readable preprocessor_config.json, to give its size and colours"):
        stored, _ = transformers.ImageProcessingMixin.get_image_processor_dict(name)
    with _blame(f"the preprocessor config of {name} cannot be used"):
        cropped = stored.get("do_center_crop", True) and stored.get("crop_size")
        side = cropped or stored.get("size")
        if isinstance(side, dict):
            if side.get("height") != side.get("width"):
                raise ValueError(f"frames are square, but it asks for {side}")
            side = side.get("height") or side.get("shortest_edge")
        mean, deviation = np.zeros(3), np.ones(3)
        if stored.get("do_normalize", True):
            mean, deviation = (
                checks.array(key, [value] * 3 if isinstance(value, int | float) else value, (3,))
                for key in ("image_mean", "image_std")
                for value in [stored.get(key)]
            )
        white = 255 * (stored.get("rescale_factor", 1 / 255) if stored.get("do_rescale", 1) else 1)
        if not (white > 0 and (deviation > 0).all()):
            raise ValueError("image_std and rescale_factor must be above 0")
        for key in ("do_flip_channel_order", "rescale_offset", "include_top"):
            if stored.get(key):
                raise ValueError(f"{key} is not supported")
        return checks.integer("size", side, 1), list(mean / white), list(deviation / white)


def _network(transformers: Any, name: str, config: Any) -> tuple[nn.Module, bool]:
    """The network without its task's head, and whether all of its pooler was trained."""
    # Left to itself, transformers would ask a service on the hub to convert pickled weights.
    with _blame(f"the weights of {name} cannot be fetched"):
        found = any(
            transformers.utils.cached_file(name, file, _raise_exceptions_for_missing_entries=False)
            for file in ("model.safetensors", "model.safetensors.index.json")
        )
    if not found:
        raise ValueError(f"{name} has no model.safetensors; pickles are not read")
    config.transformers_weights = None  # This could name another file.
    with _blame(f"the weights of {name} are damaged, or do not fit its config"):
        network, report = _network_class(transformers, config).from_pretrained(
            name, config=config, use_safetensors=True, dtype=torch.float32, output_loading_info=True
        )
    missing = sorted(report["missing_keys"])
    needed = [key for key in missing if "pooler" not in key and "mask_token" not in key]
    if needed:
        raise ValueError(
            f"the weights of {name} lack {len(needed)} of its tensors, such as {needed[0]}"
        )
    return network, not any("pooler" in key for key in missing)


@contextmanager
def _blame(cause: str) -> Iterator[None]:
    """transformers, the hub and safetensors raise errors of many kinds, often of many lines."""
    try:
        yield
    except Exception as error:
        detail = str(error).strip().partition("\n")[0] or type(error).__name__
        raise ValueError(f"{cause}: {detail}") from error


@contextmanager
def _quiet(logging: Any) -> Iterator[None]:
    """transformers would warn of an unused head, and of a random pooler that is not used either."""
    level = logging.get_verbosity()
    logging.set_verbosity_error()
    try:
        yield
    finally:
        logging.set_verbosity(level)
