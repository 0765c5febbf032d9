"""What we need to know of a machine to read its results. It holds no user's or host's name."""

import os
import platform
from importlib.metadata import PackageNotFoundError, version
from typing import Any

import torch

from wm_bench.runs.store import versions


def describe() -> dict[str, Any]:
    return {
        "system": f"{platform.system()} {platform.release()} {platform.machine()}",
        "cores": os.cpu_count(),
        "versions": versions() | {"cuda": torch.version.cuda, "triton": _triton()},
        "gpus": [_gpu(number) for number in range(torch.cuda.device_count())],
    }


def _gpu(number: int) -> dict[str, Any]:
    try:
        card = torch.cuda.get_device_properties(number)
    except RuntimeError as error:  # The checks then fail too, and the file is still worth having.
        return {"error": str(error)}
    capability = f"{card.major}.{card.minor}"
    return {"name": card.name, "bytes": card.total_memory, "capability": capability}


def _triton() -> str | None:
    try:
        return version("triton")
    except PackageNotFoundError:
        return None
