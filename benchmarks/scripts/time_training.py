"""Prints as JSON what a training of the experiment `push` costs. Give it the device alone.

python benchmarks/scripts/time_training.py PRESET WORLD OBJECTIVE [--memory]

The rate includes the drawing of frames. It leaves out the first steps, which compile.

With --memory it needs no GPU. It counts the bytes that tensors hold, with activations kept and
recomputed: in real steps of a small batch, and from shapes alone for that and the preset's own.
"""

import json
import sys
import weakref
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from typing import Any

import torch
from torch._subclasses import FakeTensorMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from wm_agents import device as devices
from wm_agents.batch import Batch
from wm_agents.networks.pixels import PixelNetworks
from wm_agents.objectives import FULL_OBJECTIVES
from wm_agents.trainer import train
from wm_bench import worlds
from wm_bench.gpu_check.costs import Training

WARM_UP, STEPS = 25, 100
WINDOWS = 3


def speed(training: Training) -> dict[str, Any]:
    device = devices.choose()
    name = torch.cuda.get_device_name() if device.type == "cuda" else "cpu"
    return {"device": name} | training.timed(device, WARM_UP, STEPS)


class TensorMemory(TorchDispatchMode):
    """Counts each tensor from its first use within this, until it is freed.

    It cannot see what a kernel takes for itself, or what an allocator keeps in reserve.
    """

    def __init__(self) -> None:
        super().__init__()
        self.held = self.peak = 0
        self._counted: set[int] = set()

    def __torch_dispatch__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        result = func(*args, **kwargs or {})
        for tensor in filter(torch.is_tensor, tree_leaves((args, result))):
            if id(own := tensor.untyped_storage()) not in self._counted:
                self._counted.add(id(own))
                self.held += own.nbytes()
                weakref.finalize(own, self._free, id(own), own.nbytes())
        self.peak = max(self.peak, self.held)
        return result

    def _free(self, key: int, size: int) -> None:
        self._counted.remove(key)
        self.held -= size


def tensor_bytes(training: Training, values: bool = True) -> int:
    """The most that tensors hold in the first two steps, on the CPU and not compiled.

    Without `values` the tensors have only shapes, so that any size fits and takes a moment.
    """
    tuning, counter = training.changed(compile=False).tuning, TensorMemory()
    data = tuning.data
    frame, steps = (data.size, data.size, 3), (data.window - 1, data.batch)
    width = data.action_size(worlds.find(training.world).action_size)

    def next_batch() -> Batch:
        frames = torch.zeros(data.window, data.batch, *frame, dtype=torch.uint8)
        return Batch(frames, torch.zeros(*steps, width), torch.zeros(steps))

    def progress(planned: range) -> Iterator[int]:
        with nullcontext() if values else FakeTensorMode(allow_non_fake_inputs=True), counter:
            yield from planned[:2]  # The second has the optimiser's state too.

    networks = PixelNetworks(torch.zeros(frame, dtype=torch.uint8), width, tuning.networks)
    model = FULL_OBJECTIVES[training.objective](networks, tuning.losses)
    train(model, next_batch, tuning.training, devices.CPU, progress)
    return counter.peak


def memory(training: Training) -> dict[str, Any]:
    """In fp32, which is what a card without bf16 uses."""
    result = {}
    for name, recompute in {"kept": False, "recomputed": True}.items():
        whole = training.changed(recompute=recompute, bf16=False)
        small = whole.changed(WINDOWS)
        result[name] = {
            f"{small.frames} frames": tensor_bytes(small),
            f"{small.frames} frames, from shapes": tensor_bytes(small, values=False),
            f"{whole.frames} frames, from shapes": tensor_bytes(whole, values=False),
        }
    return result


if __name__ == "__main__":
    torch.set_num_threads(1)  # As in a run's worker.
    names = [word for word in sys.argv[1:] if word != "--memory"]
    measure = memory if "--memory" in sys.argv else speed
    about = {"arguments": names, "torch": torch.__version__}
    print(json.dumps(about | measure(Training.of(*names))))
