"""Whether `torch.compile` can work here. It would itself fail only in the first step, obscurely."""

import os
import shutil
import sys
import sysconfig
import warnings
from importlib.util import find_spec
from pathlib import Path

import torch

OLDEST_CARD = (7, 0)
"""The least compute capability for which PyTorch uses Triton."""
CPP_COMPILERS = {"darwin": "clang++", "win32": "cl"}


def obstacle(device: torch.device) -> str | None:
    """What it lacks on that device, if anything."""
    if device.type == "cuda":
        if not find_spec("triton"):
            return "Triton is not installed"
        if torch.cuda.get_device_capability(device) < OLDEST_CARD:
            return "the GPU is too old for Triton"
        if not _has_program("CC", "gcc", "clang"):
            return "Triton finds no C compiler"
    elif device.type != "cpu":
        return f"we do not use it on {device.type}"
    elif not _has_program("CXX", CPP_COMPILERS.get(sys.platform, "g++")):
        return "there is no C++ compiler"
    if not Path(sysconfig.get_path("include"), "Python.h").exists():
        return "Python's headers are not installed"
    return None


def possible(device: torch.device) -> bool:
    """If not, a warning says why."""
    if cause := obstacle(device):
        warnings.warn(f"going on without torch.compile, as {cause}", stacklevel=2)
    return not cause


def _has_program(variable: str, *usual: str) -> bool:
    return any(map(shutil.which, os.environ.get(variable, "").split()[:1] or usual))
