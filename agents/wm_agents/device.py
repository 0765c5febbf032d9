"""Where to compute, and in what precision."""

from contextlib import AbstractContextManager

import torch

CPU = torch.device("cpu")


def choose(name: str = "auto") -> torch.device:
    """`auto` is CUDA when there is a GPU, and the CPU otherwise."""
    if name not in ("auto", "cpu", "cuda"):
        raise ValueError(f"unknown device {name!r}; valid: auto, cpu, cuda")
    if name == "cuda" and not torch.cuda.is_available():
        raise ValueError("device 'cuda' was asked for, but PyTorch finds no CUDA GPU; use 'cpu'")
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")


def has_bf16(device: torch.device) -> bool:
    """Whether the hardware has bf16. Emulated, it is several times slower than fp32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()


def mixed_precision(device: torch.device, wanted: bool = True) -> AbstractContextManager:
    """Within this, matrix products use bf16 if it is wanted and the hardware has it."""
    return torch.autocast(device.type, torch.bfloat16, enabled=wanted and has_bf16(device))


def full_precision(device: torch.device) -> AbstractContextManager:
    """Within this, `mixed_precision` is off."""
    return torch.autocast(device.type, enabled=False)
