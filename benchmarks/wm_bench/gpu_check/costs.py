"""What a training costs: its steps a second and its peak memory."""

import time
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch._subclasses import FakeTensorMode

from wm_agents import compiling
from wm_agents.batch import Batch
from wm_agents.device import CPU
from wm_agents.networks.pixels import PixelNetworks
from wm_agents.objectives import FULL_OBJECTIVES
from wm_agents.trainer import train
from wm_bench import worlds
from wm_bench.gpu_check.finding import Finding, relative
from wm_bench.gpu_check.memory import TensorMemory
from wm_bench.pixels.data import Batches
from wm_bench.pixels.settings import Setup
from wm_bench.pixels.training import train_model
from wm_bench.runs.cell import Worker
from wm_envs.nuisance import Patch

EPISODES = 200
FEW_WINDOWS = 2
"""In a batch, on a device other than CUDA, which may have little memory."""
OTHER_NOISE = 0.15
"""By how much a compiled loss may differ, as it draws other random numbers."""


@dataclass(frozen=True)
class Training:
    """One of the experiment `push`."""

    setup: Setup
    world: str = "push"
    objective: str = "jepa"

    @classmethod
    def of(cls, preset: str, world: str = "push", objective: str = "jepa") -> "Training":
        setup = worlds.find(world).presets("full")[preset]
        data = replace(setup.data, episodes=EPISODES)
        return cls(replace(setup, data=data, refit_steps=0), world, objective)

    def changed(self, windows: int | None = None, **training: Any) -> "Training":
        setup = self.setup
        data = replace(setup.data, batch=windows or setup.data.batch)
        setup = replace(setup, data=data, training=replace(setup.training, **training))
        return replace(self, setup=setup)

    @property
    def frames(self) -> int:
        """In a batch."""
        data = self.setup.data_of(self.objective)
        return data.window * data.batch

    def timed(self, device: torch.device, warm_up: int, steps: int) -> dict[str, Any]:
        """In its first stage, with the drawing of frames. The steps of `warm_up` may compile."""
        times, losses = list[float](), list[float]()

        def progress(planned: range) -> Iterator[int]:
            for part in (planned[:warm_up], planned[warm_up : warm_up + steps]):
                yield from part
                torch.zeros(1, device=device).item()  # Waits for the device.
                times.append(time.perf_counter())

        def log(step: int, terms: dict[str, float]) -> None:
            losses.append(sum(terms.values()))

        if on_cuda := device.type == "cuda":
            torch.cuda.init()
            torch.cuda.empty_cache()
            torch.cuda.reset_peak_memory_stats(device)
        share = FULL_OBJECTIVES[self.objective].stages[0]
        name, setup = self.objective, self.changed(steps=round((warm_up + steps) / share)).setup
        setup = replace(setup, tunings={name: replace(setup.tunings[name], pace=1.0)})
        data = worlds.find(self.world).data(Patch(), setup.data_of(name), 0, device)
        torch.manual_seed(0)
        train_model(name, _Plain(data), setup, Worker(device, progress), log)
        return {
            "frames_in_a_batch": self.frames,
            "steps_per_second": steps / (times[1] - times[0]),
            "peak_gpu_bytes": torch.cuda.max_memory_allocated(device) if on_cuda else None,
            "peak_reserved_bytes": torch.cuda.max_memory_reserved(device) if on_cuda else None,
            "first_loss": losses[0],
        }

    def tensor_bytes(self, values: bool = True) -> int:
        """The most that tensors hold in the first two steps, on the CPU and not compiled.

        Without `values` the tensors have only shapes, so that any size fits and takes a moment.
        """
        setup, memory = self.changed(compile=False).setup, TensorMemory()
        data, tuning = setup.data_of(self.objective), setup.tunings[self.objective]
        frame, steps = (data.size, data.size, 3), (data.window - 1, data.batch)
        width = data.action_size(worlds.find(self.world).action_size)

        def next_batch() -> Batch:
            frames = torch.zeros(data.window, data.batch, *frame, dtype=torch.uint8)
            return Batch(frames, torch.zeros(*steps, width), torch.zeros(steps))

        def progress(planned: range) -> Iterator[int]:
            with nullcontext() if values else FakeTensorMode(allow_non_fake_inputs=True), memory:
                yield from planned[:2]  # The second has the optimiser's state too.

        networks = PixelNetworks(torch.zeros(frame, dtype=torch.uint8), width, tuning.networks)
        model = FULL_OBJECTIVES[self.objective](networks, tuning.losses)
        train(model, next_batch, setup.training, CPU, progress)
        return memory.peak


class _Plain:
    """Batches whose median frame is one of theirs. At 252 px the true one takes seconds."""

    def __init__(self, data: Batches) -> None:
        self.next_batch, self.action_size = data.next_batch, data.action_size

    def median_frame(self) -> torch.Tensor:
        return self.next_batch().observations[0, 0].cpu()


def preset(name: str, steps: int, device: torch.device) -> Finding:
    """JEPA's training, not compiled. Only on CUDA has it the preset's own batch."""
    training = _fitted(name, device).changed(compile=False)
    if device.type == "cuda":
        return Finding(measures=training.timed(device, 3, steps))
    return Finding(measures=training.timed(device, 1, 1))


def compiled(device: torch.device) -> Finding:
    """The preset `gpu` as it is, beside the same steps not compiled."""
    if cause := compiling.obstacle(device):
        return Finding(measures={"not_compiled": cause})
    training, steps = _fitted("gpu", device), (5, 50) if device.type == "cuda" else (1, 1)
    found, plain = (
        own.timed(device, *steps) for own in (training, training.changed(compile=False))
    )
    return Finding({"loss": relative(found["first_loss"], plain["first_loss"], OTHER_NOISE)}, found)


def _fitted(name: str, device: torch.device) -> Training:
    return Training.of(name).changed(None if device.type == "cuda" else FEW_WINDOWS)
