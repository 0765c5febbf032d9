"""What a training costs: its steps a second and its peak memory."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import torch

from wm_agents import compiling
from wm_agents.networks.pixels import PixelNetworks
from wm_agents.objectives import FULL_OBJECTIVES
from wm_bench import worlds
from wm_bench.cell import Worker
from wm_bench.gpu_check.finding import Finding, relative
from wm_bench.pixels.setups import Tuning
from wm_bench.pixels.training import train_model
from wm_envs.nuisance import Patch

EPISODES = 200
FEW_WINDOWS = 2
"""In a batch, on a device other than CUDA, which may have little memory."""
OTHER_NOISE = 0.15
"""By how much a compiled loss may differ, as it draws other random numbers."""


@dataclass(frozen=True)
class Training:
    """One of the experiment `push`."""

    tuning: Tuning
    world: str = "push"
    objective: str = "jepa"

    @classmethod
    def of(cls, preset: str, world: str = "push", objective: str = "jepa") -> "Training":
        tuning = worlds.find(world).recipes.full[preset].tunings[objective]
        return cls(tuning.but(data={"episodes": EPISODES}, refit_steps=0), world, objective)

    def changed(self, windows: int | None = None, **training: Any) -> "Training":
        data = {"batch": windows or self.tuning.data.batch}
        return replace(self, tuning=self.tuning.but(data=data, training=training))

    @property
    def frames(self) -> int:
        """In a batch."""
        return self.tuning.data.window * self.tuning.data.batch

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
        tuning = self.changed(steps=round((warm_up + steps) / share)).tuning
        data = worlds.find(self.world).data(Patch(), tuning.data, 0, device)
        # In place of the median frame, which at 252 px takes seconds.
        background = data.next_batch().observations[0, 0].cpu()
        torch.manual_seed(0)
        networks = PixelNetworks(background, data.action_size, tuning.networks)
        worker = Worker(device, progress)
        train_model(self.objective, networks, data.next_batch, tuning, worker, log)
        return {
            "frames_in_a_batch": self.frames,
            "steps_per_second": steps / (times[1] - times[0]),
            "peak_gpu_bytes": torch.cuda.max_memory_allocated(device) if on_cuda else None,
            "peak_reserved_bytes": torch.cuda.max_memory_reserved(device) if on_cuda else None,
            "first_loss": losses[0],
        }


def preset(name: str, steps: int, device: torch.device) -> Finding:
    """JEPA's training, not compiled. Only on CUDA has it the preset's own batch."""
    training = _fitted(name, device).changed(compile=False)
    warm_up, steps = (3, steps) if device.type == "cuda" else (1, 1)
    return Finding(measures=training.timed(device, warm_up, steps))


def compiled(device: torch.device) -> Finding:
    """The preset `gpu` as it is, beside the same steps not compiled."""
    if cause := compiling.obstacle(device):
        return Finding(measures={"not_compiled": cause})
    training, steps = _fitted("gpu", device), (5, 50) if device.type == "cuda" else (1, 1)
    found = training.timed(device, *steps)
    plain = training.changed(compile=False).timed(device, *steps)
    return Finding({"loss": relative(found["first_loss"], plain["first_loss"], OTHER_NOISE)}, found)


def _fitted(name: str, device: torch.device) -> Training:
    return Training.of(name).changed(None if device.type == "cuda" else FEW_WINDOWS)
