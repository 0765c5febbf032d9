"""DINO-WM (Zhou et al., 2025): a predictor over the patch tokens of a frozen DINOv2."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from wm_agents.batch import Batch
from wm_agents.curves import Progress
from wm_agents.device import send
from wm_agents.networks.dino import FrozenDino
from wm_agents.networks.pixels import PixelNetworks
from wm_agents.networks.tokens import TokenPredictor
from wm_agents.networks.transformer import TransformerSettings
from wm_agents.objectives.base import Listing, Objective
from wm_agents.settings import at_least_one


class DinoWM(Objective):
    """The mean of (ẑ − z′)², where z is (tokens, width) and only the predictor learns.

    No loss chooses what the latent keeps, so the theory has no score for it.
    """

    decodes, is_pretrained = False, True
    settings: Any

    @dataclass
    class Settings:
        backbone: str = "facebook/dinov2-small"
        """A DINOv2 on the Hugging Face hub, or its folder."""
        side: int = 56
        """The frames are resized to this, and give one token for each 14 px. The paper has 196."""
        frames: int = 16_384
        """So many are encoded before the first step, and the predictor learns from those alone."""
        width: int = 96
        """Of a token within the predictor. An attention head has 32 of these."""
        depth: int = 2
        """The predictor's blocks."""

        def __post_init__(self) -> None:
            at_least_one(self, "frames", "width", "depth")

    def build(self, networks: Any) -> None:
        if not isinstance(networks, PixelNetworks):
            raise ValueError("dinowm needs frames, as DINOv2 encodes images")
        if (folder := Path(self.settings.backbone).expanduser()).is_dir():
            self.settings = replace(self.settings, backbone=str(folder.resolve()))
        own = self.settings
        self.encoder = dino = FrozenDino(own.backbone, own.side)
        blocks = TransformerSettings(own.width, own.depth, -(-own.width // 32), 32, 2 * own.width)
        self.predictor = TokenPredictor(dino.count, dino.width, networks.sizes, blocks)

    def encoded_once(
        self, next_batch: Callable[[], Batch], steps: int, progress: Progress
    ) -> Callable[[], Batch]:
        """Each batch has as many transitions as those of the data have windows."""
        device = self.predictor.centre.device
        length, width = (first := next_batch()).observations.shape[:2]
        count = min(-(-self.settings.frames // (length * width)), steps)
        tokens = torch.empty(length, count * width, *self.predictor.centre.shape, device=device)
        moves = []
        for number, _ in enumerate(progress(range(count))):
            batch = (next_batch() if number else first).to(device)
            tokens[:, number * width : (number + 1) * width] = self.encoder(batch.observations)
            moves.append(batch.actions.clone())  # A loader may reuse its memory.
        actions = torch.cat(moves, 1)
        tokens = tokens[:, : actions.shape[1]]  # A dry run skips most of them.
        self.predictor.centre.copy_(tokens.mean((0, 1)))
        # Its own random numbers, so that a training that resumes meets the same batches.
        generator = torch.Generator().manual_seed(int(torch.randint(2**31, ())))

        def drawn() -> Batch:
            step, window = (
                send(torch.randint(own, (width,), generator=generator), device)
                for own in actions.shape[:2]
            )
            return Batch(tokens[torch.stack([step, step + 1]), window], actions[step, window][None])

        return drawn

    def loss(self, batch: Batch) -> dict[str, Tensor]:
        """Of frames, or of their tokens."""
        seen = batch.observations
        tokens = seen if seen.is_floating_point() else self.embed(seen)
        predicted = self.predict(tokens[:-1], batch.actions)
        return {"prediction": (predicted - tokens[1:]).square().mean()}


OBJECTIVE = Listing("DINO-WM", DinoWM, lacks="few tokens, no earlier frames, no proprioception")
