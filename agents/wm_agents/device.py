"""Where to compute, and in what precision."""

import re
from contextlib import AbstractContextManager, nullcontext

import torch
from torch import Tensor

CPU = torch.device("cpu")
WITHOUT_FLOAT64 = ("mps",)


def choose(name: str = "auto") -> torch.device:
    """`auto` is CUDA when there is a GPU, and the CPU otherwise. Apple's `mps` must be named."""
    if name == "auto":
        return torch.device("cuda") if torch.cuda.is_available() else CPU
    if not (known := re.fullmatch(r"cpu|mps|cuda(?::(0|[1-9][0-9]*))?", str(name))):
        raise ValueError(f"unknown device {name!r}; valid: auto, cpu, cuda, cuda:N, mps")
    asked = f"device {known[0]!r} was asked for, but PyTorch finds"
    if known[0] == "mps" and not torch.backends.mps.is_available():
        raise ValueError(f"{asked} no Apple GPU; use 'cpu'")
    if known[0].startswith("cuda") and not torch.cuda.is_available():
        raise ValueError(f"{asked} no CUDA GPU; use 'cpu'")
    if known[1] and int(known[1]) >= (count := torch.cuda.device_count()):
        raise ValueError(f"{asked} only {', '.join(f'cuda:{i}' for i in range(count))}")
    return torch.device(name)


def send(tensor: Tensor, device: torch.device | str) -> Tensor:
    """As `to`, but the CPU does not wait for the work that a CUDA device has queued.

    float64 stays on the CPU if the device has none.
    """
    device = torch.device(device)
    if device.type == "cpu" or not tensor.is_cpu:
        return tensor.to(device)
    if tensor.dtype == torch.float64 and not has_float64(device):
        return tensor
    if device.type == "cuda":
        tensor = tensor.contiguous().pin_memory()
    # MPS would read the tensor later, when its memory may hold something else.
    return tensor.to(device, non_blocking=device.type != "mps")


def has_float64(device: torch.device) -> bool:
    return device.type not in WITHOUT_FLOAT64


def precise(tensor: Tensor) -> Tensor:
    """In float64: on its own device if that has it, and otherwise on the CPU."""
    return (tensor if has_float64(tensor.device) else tensor.cpu()).double()


def has_bf16(device: torch.device) -> bool:
    """Whether the hardware has bf16. Emulated, it is several times slower than fp32."""
    if device.type == "cuda":
        with torch.cuda.device(device):
            return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16", False)


def mixed_precision(device: torch.device, wanted: bool = True) -> AbstractContextManager:
    """Within this, matrix products use bf16 if it is wanted and the hardware has it."""
    if wanted and has_bf16(device):
        return torch.autocast(device.type, torch.bfloat16)
    return full_precision(device)


def full_precision(device: torch.device) -> AbstractContextManager:
    """Within this, `mixed_precision` is off."""
    is_on = torch.is_autocast_enabled(device.type)
    return torch.autocast(device.type, enabled=False) if is_on else nullcontext()
