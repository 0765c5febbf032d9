"""Prints as JSON what a training of the experiment `push` costs. Give it the device alone.

python benchmarks/time_training.py PRESET WORLD OBJECTIVE [--memory]

The rate includes the drawing of frames. It leaves out the first steps, which compile.

With --memory it needs no GPU. It counts the bytes that tensors hold at two small batches, and
extends the line through those to the preset's own batch.
"""

import json
import sys
from typing import Any

import torch

from wm_agents import device as devices
from wm_bench.gpu_check.costs import Training

WARM_UP, STEPS = 25, 100
WINDOWS = 6, 9


def speed(training: Training) -> dict[str, Any]:
    device = devices.choose()
    name = torch.cuda.get_device_name() if device.type == "cuda" else "cpu"
    return {"device": name} | training.timed(device, WARM_UP, STEPS)


def memory(training: Training) -> dict[str, Any]:
    """In fp32, which is what a card without bf16 uses."""
    result = {}
    for name, recompute in {"kept": False, "recomputed": True}.items():
        small = [training.changed(own, recompute=recompute, bf16=False) for own in WINDOWS]
        counted = {own.frames: own.tensor_bytes() for own in small}
        (few, less), (many, more) = counted.items()
        whole = more + (more - less) * (training.frames - many) // (many - few)
        result[name] = {"bytes_by_frames": counted, "estimated_bytes": whole}
    return result


if __name__ == "__main__":
    torch.set_num_threads(1)  # As in a run's worker.
    names = [word for word in sys.argv[1:] if word != "--memory"]
    measure = memory if "--memory" in sys.argv else speed
    about = {"arguments": names, "torch": torch.__version__}
    print(json.dumps(about | measure(Training.of(*names))))
