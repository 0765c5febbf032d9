"""Prints as JSON what a training of the experiment `push` costs. Give it the device alone.

python benchmarks/scripts/time_training.py PRESET WORLD OBJECTIVE [--memory]

The rate includes the drawing of frames. It leaves out the first steps, which compile.

With --memory it needs no GPU. It counts the bytes that tensors hold, with activations kept and
recomputed: in real steps of a small batch, and from shapes alone for that and the preset's own.
"""

import json
import sys
from typing import Any

import torch

from wm_agents import device as devices
from wm_bench.gpu_check.costs import Training

WARM_UP, STEPS = 25, 100
WINDOWS = 3


def speed(training: Training) -> dict[str, Any]:
    device = devices.choose()
    name = torch.cuda.get_device_name() if device.type == "cuda" else "cpu"
    return {"device": name} | training.timed(device, WARM_UP, STEPS)


def memory(training: Training) -> dict[str, Any]:
    """In fp32, which is what a card without bf16 uses."""
    result = {}
    for name, recompute in {"kept": False, "recomputed": True}.items():
        whole = training.changed(recompute=recompute, bf16=False)
        small = whole.changed(WINDOWS)
        result[name] = {
            f"{small.frames} frames": small.tensor_bytes(),
            f"{small.frames} frames, from shapes": small.tensor_bytes(values=False),
            f"{whole.frames} frames, from shapes": whole.tensor_bytes(values=False),
        }
    return result


if __name__ == "__main__":
    torch.set_num_threads(1)  # As in a run's worker.
    names = [word for word in sys.argv[1:] if word != "--memory"]
    measure = memory if "--memory" in sys.argv else speed
    about = {"arguments": names, "torch": torch.__version__}
    print(json.dumps(about | measure(Training.of(*names))))
