"""Runs on the pretend device, and prints as JSON what happened."""

import json
from dataclasses import replace
from functools import partial
from unittest.mock import patch

import torch
from pretend import BACKEND, DEVICE
from torch.utils import _foreach_utils

from wm_agents import device as devices
from wm_agents.objectives import JEPA
from wm_agents.objectives.base import ObjectiveSettings
from wm_agents.settings import override
from wm_agents.trainer import train
from wm_bench.gpu_check import frames, listing
from wm_bench.gpu_check.finding import Finding
from wm_bench.gpu_check.supervisor import result_of
from wm_bench.gpu_check.training import BRIEF, CASES, Case

PLAIN = Case(networks={"encoder_kind": "linear"})
IN_FLOAT64 = ["train-full-vae", "train-pooled-soap", "train-columns", "train-vamp"]
IN_FLOAT64 += ["train-eraser", "plan-dreamer", "cell-jepa", "cell-linear", "cell-audit"]


def waits(model, next_batch, settings):
    """For each step in which the host waits, where it does."""
    found = {}

    def watched(steps):
        for step in steps:
            BACKEND.waits.clear()
            yield step
            if BACKEND.waits:
                found[step] = [*BACKEND.waits]

    train(model, next_batch, settings, DEVICE, watched)
    return found


def waits_of(case, steps, data=None):
    data = data or case.data(DEVICE)
    data.renderer = data.framing = None  # What would draw on the CPU.
    data.ahead = 2
    settings = override(replace(BRIEF, steps=steps), case.training)
    return waits(case.model(data), data.next_batch, settings)


def all_waits():
    trials = {name: waits_of(case, 4) for name, case in CASES.items()}
    trials["long"] = waits_of(PLAIN, 27)
    trials["gymnasium"] = waits_of(PLAIN, 4, frames.pictures(DEVICE))
    trials["from-the-cpu"] = waits(*PLAIN.made(), BRIEF)
    return trials


def checked(names):
    return {name: result_of(listing.PATHS[name], DEVICE) for name in names}


def like_mps():
    BACKEND.has_float64, devices.WITHOUT_FLOAT64 = False, (DEVICE.type,)
    _foreach_utils._get_foreach_kernels_supported_devices = lambda: ["cuda"]


FAULTS = {
    "none": lambda z: z * torch.tensor(2.0),
    "cpu tensor": lambda z: z + torch.ones(z.shape),
    "cpu generator": lambda z: torch.rand(1, device=z.device, generator=torch.Generator()),
    "indexed cpu tensor": lambda z: torch.ones(9)[z.argmax(-1)],
    "numpy": lambda z: z.detach().numpy(),
    "item": lambda z: z.sum().item(),
    "branch": lambda z: 1 if z.sum() > 0 else 0,
    "mask": lambda z: z[z > 0],
    "nonzero": lambda z: z.nonzero(),
    "to the cpu": lambda z: z.cpu(),
    "from the cpu": lambda z: torch.ones(3).to(z.device),
    "constant": lambda z: torch.tensor([1.0], device=z.device),
    "cholesky": lambda z: torch.linalg.cholesky(torch.eye(2, device=z.device)),
}


def with_fault(fault, device):
    class Faulty(JEPA):
        def loss(self, batch):
            fault(self.embed(batch.observations))
            return super().loss(batch)

    model = Faulty(PLAIN.model(data := PLAIN.data(device)).networks, ObjectiveSettings())
    return Finding(
        measures={"waits": waits(model, data.next_batch, replace(BRIEF, steps=2)).get(0, [])}
    )


def planted(fault):
    return result_of(partial(with_fault, fault), DEVICE)


def with_a_wrong_kernel():
    with patch("torch.nn.SiLU.forward", lambda _, x: x * x.sigmoid() if x.is_cpu else x.relu()):
        return result_of(PLAIN, DEVICE)


def with_a_forgetful_snapshot():
    with patch.object(BACKEND, "set_rng_state", lambda state, device: None):
        return result_of(listing.PATHS["train-resumed"], DEVICE)


if __name__ == "__main__":
    results = {"waits": all_waits(), "like cuda": checked(listing.PATHS)}
    results |= {name: planted(fault) for name, fault in FAULTS.items()}
    results["wrong kernel"] = with_a_wrong_kernel()
    results["forgetful snapshot"] = with_a_forgetful_snapshot()
    like_mps()
    results |= {"like mps": checked(IN_FLOAT64), "float64": planted(lambda z: z.double())}
    print(json.dumps(results))
