"""A few steps of training on the device and on the CPU, with the same weights, data and noise."""

import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import torch
from torch import Tensor

from wm_agents import device as devices
from wm_agents.batch import Batch
from wm_agents.curves import Curves
from wm_agents.erasing.mask import Mask
from wm_agents.networks.columns import ColumnNetworks
from wm_agents.networks.pixels import PixelNetworks, PixelSettings
from wm_agents.objectives import FULL_OBJECTIVES, OBJECTIVES, Objective
from wm_agents.objectives.base import ObjectiveSettings
from wm_agents.settings import override
from wm_agents.trainer import TrainSettings, train
from wm_bench import worlds
from wm_bench.gpu_check.finding import Finding, relative
from wm_bench.gpu_check.noise import CpuNoise
from wm_bench.pixels.data import DataSettings
from wm_bench.pixels.windows import Windows
from wm_envs.nuisance import Patch

SMALL = PixelSettings(
    latent=4, encoder=(32,), predictor=(32, 32), decoder=(32,), recurrent=16, channels=(8, 16)
)
BRIEF = TrainSettings(4, 1e-3, weight_decay=0.01, clip=1.0)
LOSS, GRADIENT = 0.02, 0.05
"""The relative differences that are allowed. A GPU's convolutions keep only ten bits."""
LEARNED = 0.1
"""For the change of the weights, in which Adam magnifies the rounding of tiny gradients."""
IN_BF16 = 5
"""How many times more is allowed."""

Made = tuple[Objective, Callable[[], Batch]]


class _Showing(Mask):
    """A mask is fitted on the CPU, and so few episodes leave it idle. This one shows noise."""

    def fit(self, next_batch: Callable[[], Batch], transitions: int = 0) -> None:
        self.kept.copy_(torch.eye(*self.kept.shape))
        self.obstacles.fill_(1)
        self.layers.get_parameter("head.2.bias").zero_()


@dataclass(frozen=True)
class Case:
    """A small model of frames. The dicts are changes to its settings."""

    objective: str = "jepa"
    full: bool = True
    world: str = "push"
    networks: dict[str, Any] = field(default_factory=dict)
    losses: dict[str, Any] = field(default_factory=dict)
    training: dict[str, Any] = field(default_factory=dict)

    def data(self, device: torch.device = devices.CPU) -> Windows:
        settings = DataSettings(episodes=32, steps=20, size=18, batch=16)
        return worlds.find(self.world).data(Patch("stable"), settings, 0, device)

    def model(self, data: Windows) -> Objective:
        torch.manual_seed(0)
        shape = override(SMALL, self.networks)
        networks = PixelNetworks(data.median_frame(), data.action_size, shape)
        kind = (FULL_OBJECTIVES if self.full else OBJECTIVES)[self.objective]
        model = kind(networks, override(ObjectiveSettings(sigreg=0.05), self.losses))
        if self.losses.get("erase"):
            model._eraser = _Showing(networks.size)
        return model

    def made(self) -> Made:
        return self.model(data := self.data()), data.next_batch

    def __call__(self, device: torch.device) -> Finding:
        return _compared(self.made, override(BRIEF, self.training), device)


MLP = {"encoder_kind": "mlp"}
VIT = {"encoder_kind": "vit", "patch": 6, "vit": {"width": 32, "head_width": 16, "hidden": 64}}
TRANSFORMERS = VIT | {"predictor_kind": "transformer", "transformer": VIT["vit"]}
CASES = {
    **{f"full-{name}": Case(name) for name in ("vae", "obs", "e2c", "dreamer", "jepa")},
    # DINO-WM would need a download.
    **{name: Case(name, False) for name in OBJECTIVES if name not in ("jepa", "dinowm")},
    "pooled-soap": Case(
        world="reacher",
        networks={"encoder_kind": "pooled", "predictor_kind": "motion"},
        training={"soap": True},
    ),
    "cnn": Case("e2c", world="rooms", networks={"encoder_kind": "cnn", "decoder_kind": "cnn"}),
    "keypoints-vicreg": Case(
        networks={"encoder_kind": "keypoints", "predictor_kind": "linear"},
        losses={"regulariser": "vicreg"},
    ),
    "linear": Case("dreamer", networks={"encoder_kind": "linear", "decoder_kind": "linear"}),
    "remedies": Case(networks={"tint": True}, losses={"inverse": 1.0}),
    "eraser": Case(world="reacher", networks=MLP, losses={"erase": True}),
    "transformers-recomputed": Case(networks=TRANSFORMERS, training={"recompute": True}),
    "vit-bf16": Case("obs", networks=VIT | {"decoder_kind": "vit"}, training={"bf16": True}),
    "transformers-bf16": Case(networks=TRANSFORMERS, training={"bf16": True}),
}


def columns(device: torch.device) -> Finding:
    """A log's vectors, of which one column is so far from 0 that it needs float64."""

    def made() -> Made:
        torch.manual_seed(0)
        networks = ColumnNetworks([1e9, 0.0], [1.0, 1.0], 1, SMALL)
        seen = torch.randn(3, 32, 2).double() + torch.tensor(networks.mean).double()
        batch = Batch(seen, torch.randn(2, 32, 1))
        return OBJECTIVES["e2c"](networks, ObjectiveSettings()), lambda: batch

    return _compared(made, BRIEF, device)


def resumed(device: torch.device) -> Finding:
    """A training that goes on from a snapshot, beside an unbroken one on the same device."""
    case, snapshots, ends = Case("vae"), _FirstSnapshot(), []
    for _ in range(2):
        model, next_batch = case.made()
        train(model, next_batch, replace(BRIEF, soap=True), device, iter, snapshots=snapshots)
        ends.append(_joined([*model.parameters()]))
    start = _joined([*case.made()[0].parameters()])
    return Finding({"learned": relative(ends[1] - start, ends[0] - start, LEARNED)})


def _compared(made: Callable[[], Made], settings: TrainSettings, device: torch.device) -> Finding:
    found = _trained(made(), settings, device)
    expected = _trained(made(), replace(settings, bf16=False, recompute=False), devices.CPU)
    slack = IN_BF16 if settings.bf16 and devices.has_bf16(device) else 1
    allowed = {name: slack * (LOSS if "loss" in name else GRADIENT) for name in expected}
    return Finding({name: relative(found[name], expected[name], allowed[name]) for name in allowed})


def _trained(made: Made, settings: TrainSettings, device: torch.device) -> dict[str, Any]:
    """Each term's mean, and each part's gradient in the first step. A sum would hide small ones."""
    (model, next_batch), curves, gradients = made, Curves(), {}

    def watched(steps: range) -> Iterator[int]:
        yield steps[0]
        for name, part in model.named_children():
            if own := [each.grad for each in part.parameters() if each.grad is not None]:
                gradients[f"gradient_{name}"] = _joined(own)
        yield from steps[1:]

    with CpuNoise():
        train(model, next_batch, settings, device, watched, curves)
    return curves.final() | gradients


def _joined(tensors: list[Tensor]) -> Tensor:
    return torch.cat([own.detach().cpu().flatten() for own in tensors])


class _FirstSnapshot:
    contents = b""

    def load(self) -> dict[str, Any] | None:
        if not self.contents:
            return None
        return torch.load(io.BytesIO(self.contents), "cpu", weights_only=True)

    def is_due(self) -> bool:
        return not self.contents

    def save(self, snapshot: dict[str, Any]) -> None:
        torch.save(snapshot, buffer := io.BytesIO())
        self.contents = buffer.getvalue()
