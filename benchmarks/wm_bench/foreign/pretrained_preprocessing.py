"""The size and colours of a pretrained network's images, as its own files give them."""

from math import isqrt
from typing import Any

import numpy as np

from wm_bench.foreign.blame import blame
from wm_envs import checks


def read_preprocessing(
    transformers: Any, name: str, config: Any
) -> tuple[int, list[float], list[float]]:
    """The side of the network's input, and each channel's mean and deviation with white at 1."""
    stored = _stored(transformers, name, config)
    with blame(f"the preprocessor config of {name} cannot be used"):
        mean, deviation = np.zeros(3), np.ones(3)
        side = _side(stored)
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
        return side, list(mean / white), list(deviation / white)


def _stored(transformers: Any, name: str, config: Any) -> dict[str, Any]:
    """The processor's settings. It is not built, as most processors need torchvision."""
    if config.model_type == "timm_wrapper":
        with blame(f"the pretrained_cfg of {name} does not give its size and colours"):
            own = config.pretrained_cfg
            size = config.model_args.get("img_size") or own["input_size"][1:]
            height, width = (size, size) if isinstance(size, int) else size
            sides = {"height": height, "width": width}
            return {"size": sides, "image_mean": own["mean"], "image_std": own["std"]}
    file = ("video_" if config.model_type == "vjepa2" else "") + "preprocessor_config.json"
    with blame(
        f"{name} has no readable {file}, to give its size and colours (save the processor that it "
        "was trained with into its folder, with save_pretrained)"
    ):
        # This also looks in the processor_config.json of a processor of images and text.
        read = transformers.ImageProcessingMixin.get_image_processor_dict
        return read(name, image_processor_filename=file)[0]


def _side(stored: dict[str, Any]) -> int:
    cropped = stored.get("do_center_crop", True) and stored.get("crop_size")
    side = cropped or stored.get("size")
    if isinstance(side, dict):
        if side.get("height") != side.get("width"):
            raise ValueError(f"frames are square, but it asks for {side}")
        side = side.get("height") or side.get("shortest_edge")
    elif side is None and "max_num_patches" in stored:
        side = isqrt(stored["max_num_patches"]) * stored["patch_size"]
    return checks.integer("size", side, 1)
