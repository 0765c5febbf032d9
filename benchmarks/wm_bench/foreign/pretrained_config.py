"""Which network a model's config.json describes, if it is an image encoder that is safe to run."""

from inspect import signature
from pathlib import Path
from typing import Any

from wm_bench.foreign.blame import blame
from wm_envs.extras import require

TOWERS = (
    "CLIPForImageClassification",
    "CLIPVisionModelWithProjection",
    "SiglipForImageClassification",
    "Siglip2ForImageClassification",
)
"""These are loaded as they were saved, since their type's usual class has other weights."""


def read_config(transformers: Any, name: str) -> Any:
    if Path(name).is_dir() and not (Path(name) / "config.json").is_file():
        raise ValueError(f"the folder {name!r} has no config.json")
    with blame(f"{name!r} is no folder or model on the Hugging Face hub that can be read"):
        stored, _ = transformers.PretrainedConfig.get_config_dict(name)
    kind = stored.get("model_type")
    if not isinstance(kind, str) or kind not in transformers.CONFIG_MAPPING:
        why = "needs code of its own, which is never run" if "auto_map" in stored else "is unknown"
        raise ValueError(f"{name} is no model of transformers: its model_type, {kind!r}, {why}")
    if "quantization_config" in stored:
        raise ValueError(f"{name} is quantised; use the model that it was made from")
    if kind == "timm_wrapper":  # transformers gives this type to any config with a pretrained_cfg.
        stored["model_args"] = _timm_arguments(name, stored)
    with blame(f"the config of {name} cannot be used"):
        config = transformers.CONFIG_MAPPING[kind].from_dict(_harmless(stored))
    if type(config) not in transformers.MODEL_MAPPING or config.is_encoder_decoder:
        raise ValueError(f"{name} is no image encoder: it is a model of the type {kind!r}")
    with blame(f"transformers cannot build {name}"):
        network = network_class(transformers, config)
        inputs = signature(network.forward).parameters
    if "pixel_values" not in inputs and kind != "vjepa2":
        raise ValueError(f"{name} is no image encoder: a {kind!r} takes {network.main_input_name}")
    if hasattr(config, "mask_ratio"):
        config.mask_ratio = 0.0  # A masked autoencoder would drop most of the frame, at random.
    return config


def network_class(transformers: Any, config: Any) -> Any:
    for saved in config.architectures or ():
        if saved in TOWERS:
            return getattr(transformers, saved)
    classes = transformers.MODEL_MAPPING[type(config)]
    return classes[0] if isinstance(classes, tuple | list) else classes


def _timm_arguments(name: str, stored: dict[str, Any]) -> dict[str, Any]:
    """The keywords with which timm would build the network, but with no classifier."""
    with blame(f"{name} needs the package timm, which cannot be imported"):
        timm = require("timm", "timm")
    # A name such as hf-hub:... would have timm fetch another config, which is not checked here.
    if not timm.is_model(architecture := str(stored.get("architecture"))):
        raise ValueError(f"{name} is a {architecture!r}, which timm {timm.__version__} lacks")
    with blame(f"the config of {name} cannot be used"):
        arguments, own = dict(stored.get("model_args") or {}), stored["pretrained_cfg"]
        arguments.pop("num_classes", None)
        if own.get("fixed_input_size"):
            arguments.setdefault("img_size", tuple(own["input_size"][1:]))
    return arguments


def _harmless(stored: dict[str, Any]) -> dict[str, Any]:
    """A config may name a kernel for transformers to fetch and run, or a pickle for timm."""
    return {
        key: _harmless(value) if isinstance(value, dict) else value
        for key, value in stored.items()
        if "_implementation" not in key and key != "checkpoint_path"
    }
