"""Which of a run's cells go to its GPUs, and how many run at once."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

import numba
import psutil
import torch

from wm_agents.device import CPU
from wm_bench.cell import Cell

LARGE_PRESETS = ("gpu", "paper")
"""A model of these is meant to have a card to itself."""
WORKER_MEMORY = 1.5e9
MAX_DEFAULT_WORKERS = 4
"""A container sees all of its host's cores and memory, whatever its own limits."""


@dataclass(frozen=True)
class Placement:
    """`cuda` without a number stands for any of the GPUs, and the pool chooses which."""

    pixels: torch.device
    """For the models of the experiments on pixels."""
    linear: torch.device
    """For those of the others."""

    @classmethod
    def asked(cls, name: str, device: torch.device, preset: str) -> "Placement":
        """`device` is what `name` stands for. `auto` leaves on the CPU what is made for it."""
        if name != "auto":
            return cls(device, device)
        return cls(CPU if preset == "demo" else device, CPU)

    def of(self, cell: Cell) -> torch.device:
        if cell.form == "reference":
            return CPU
        return self.pixels if cell.is_on_pixels else self.linear

    def usual_workers(self, cells: Collection[Cell], preset: str) -> int:
        """On this machine. Small models share a GPU, as one of them would leave it mostly idle."""
        if not (gpus := {self.of(cell) for cell in cells} - {CPU}):
            return _free_workers()
        cards = torch.cuda.device_count() if torch.device("cuda") in gpus else 1
        return cards if preset in LARGE_PRESETS else max(cards, _free_workers())

    def mixtures(self, stored: Mapping[Cell, str], missing: Collection[Cell]) -> Iterator[str]:
        """A sentence for each part whose `stored` models are from another kind of device."""
        new = {cell.part: self.of(cell).type for cell in missing if cell.form != "reference"}
        old = {(cell.part, kind) for cell, kind in stored.items() if cell.form != "reference"}
        for part, kind in sorted(old):
            if new.get(part, kind) != kind:
                yield (
                    f"{part} holds models that were trained on {kind}, and the new ones train on "
                    f"{new[part]}. Devices draw other random numbers and round differently; for "
                    f"rows of one kind, give --device {kind} or another --out"
                )


def _free_workers() -> int:
    cores = numba.config.NUMBA_DEFAULT_NUM_THREADS  # Those that this process may use.
    by_memory = int(psutil.virtual_memory().available / WORKER_MEMORY)
    return max(min(cores, by_memory, MAX_DEFAULT_WORKERS), 1)
