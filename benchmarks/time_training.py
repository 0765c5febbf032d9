"""Prints as JSON what a training of the experiment `push` costs. Give it the device alone.

python benchmarks/time_training.py PRESET WORLD OBJECTIVE

The rate includes the drawing of frames. It leaves out the first steps, which compile.
"""

import json
import sys
import time
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import torch

from wm_agents import device as devices
from wm_bench import worlds
from wm_bench.pixels.training import train_model
from wm_bench.runs.cell import Worker
from wm_envs.nuisance import Patch

START, STOP = 25, 125


def measure(preset: str, world: str, objective: str) -> dict[str, Any]:
    torch.set_num_threads(1)  # As in a run's worker.
    device, place, times = devices.choose(), worlds.find(world), dict[int, float]()
    on_gpu = device.type == "cuda"

    def timed(steps: range) -> Iterator[int]:
        for step in steps[: STOP + 1]:
            if step in (START, STOP) and step not in times:
                if on_gpu:
                    torch.cuda.synchronize()
                times[step] = time.perf_counter()
            yield step

    setup = replace(place.presets("full")[preset], refit_steps=0)
    data = place.data(Patch(), replace(setup.data_of(objective), episodes=1_000), 0, device)
    train_model(objective, data, setup, Worker(device, timed))
    return {
        "arguments": [preset, world, objective],
        "device": torch.cuda.get_device_name() if on_gpu else "cpu",
        "torch": torch.__version__,
        "steps_per_second": (STOP - START) / (times[STOP] - times[START]),
        "peak_gpu_bytes": torch.cuda.max_memory_allocated() if on_gpu else None,
    }


if __name__ == "__main__":
    print(json.dumps(measure(*sys.argv[1:])))
