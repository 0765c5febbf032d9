"""A LeWorldModel's `config.json`. Its `_target_`s are compared, and never imported."""

import json
from collections.abc import Collection
from pathlib import Path
from typing import Any

from wm_envs import checks

MAX_DEPTH, MAX_WIDTH = 1_000, 100_000
IDLE = {"dropout", "emb_dropout", "hidden_dropout_prob", "attention_probs_dropout_prob"}
"""Keys that matter only in training."""


def read(path: Path) -> dict[str, Any]:
    """The model's parts by name, and what a user has added."""
    try:
        parts = Section("the model", json.loads(path.read_bytes()), ("LeWM", "JEPA")).left
    except (json.JSONDecodeError, UnicodeDecodeError) as error:
        raise ValueError(f"{path} is not valid JSON: {error}") from None
    except ValueError as error:
        raise unloadable(path, error) from None
    for name in ("encoder", "predictor", "action_encoder"):
        if name not in parts:
            hint = "; give a model of transformers as hf:FOLDER" if "model_type" in parts else ""
            raise unloadable(path, f"it has no {name}{hint}")
    return parts


def unloadable(path: Path, cause: object) -> ValueError:
    return ValueError(f"{path} describes no LeWorldModel that can be loaded: {cause}")


class Section:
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

    def layer(self, key: str, valid: Collection[str]) -> str | None:
        """The name of its class, if the config gives one."""
        if (stored := self.left.pop(key, None)) is None:
            return None
        layer = Section(f"{self.name}.{key}", stored, valid)
        layer.close("_partial_")
        return layer.kind

    def close(self, *idle: str) -> None:
        if unknown := sorted(self.left.keys() - IDLE - set(idle)):
            raise ValueError(f"{self.name}.{unknown[0]} is not supported")
