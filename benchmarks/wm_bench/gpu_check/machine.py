"""What we need to know of a machine to read its results. It holds no user's or host's name."""

import os
import platform
from typing import Any

import torch

from wm_bench.runs.store import version_of, versions


def describe() -> dict[str, Any]:
    return {
        "system": f"{platform.system()} {platform.release()} {platform.machine()}",
        "cores": os.cpu_count(),
        "versions": versions() | {"cuda": torch.version.cuda, "triton": version_of("triton")},
        "gpus": [_gpu(number) for number in range(torch.cuda.device_count())],
    }


def gpu_kind() -> str:
    if not (torch.cuda.is_available() or torch.backends.mps.is_available()):
        raise ValueError(
            f"PyTorch {torch.__version__} finds no GPU, so there is nothing to check. With "
            "--device cpu this command checks itself"
        )
    return "cuda" if torch.cuda.is_available() else "mps"


def _gpu(number: int) -> dict[str, Any]:
    try:
        card = torch.cuda.get_device_properties(number)
    except RuntimeError as error:  # The checks then fail too, and the file is still worth having.
        return {"error": str(error)}
    capability = f"{card.major}.{card.minor}"
    return {"name": card.name, "bytes": card.total_memory, "capability": capability}
