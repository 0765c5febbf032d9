"""The border and our nuisances in torch, for batches on a GPU. Importing this loads torch."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from wm_envs.core import streams
from wm_envs.frame import GREY
from wm_envs.nuisance import camera, floor, keying, light, noise, paint, pictures, twin
from wm_envs.nuisance.base import Nuisance
from wm_envs.nuisance.joined import layout
from wm_envs.nuisance.patch import Patch

FIRST, SECOND, GAMMA = (int(own) - 2**64 for own in (*streams.MULTIPLIERS, streams.GAMMA))
"""As signed numbers."""


class Cover(NamedTuple):
    """As numpy's, but the masks are (n, height, width, 1), and any may be missing."""

    masks: Any = None
    inks: Tensor | None = None
    of: "Callable[[Tensor], Cover] | None" = None
    """Gives that of other poses."""


class TorchCompositor(nn.Module):
    """Gives what a `Compositor` gives, within a level for each layer, on any device."""

    median: Tensor | None

    def __init__(self, compositor: Any) -> None:
        super().__init__()
        self.border, self.behind = compositor.border, compositor.behind
        self.needs_masks, median = compositor.nuisance.needs_masks, compositor.median
        self.layers = nn.ModuleList(
            LAYERS[type(part)](part, self.border, columns)
            for part, columns, _ in layout(compositor.nuisance)
        )
        self.register_buffer("median", None if median is None else torch.tensor(median), False)

    def forward(self, pictures: Tensor, values: Tensor) -> Tensor:
        """uint8 pictures (..., ·, ·, 3) and the nuisance's values (..., ·), as new frames."""
        batch, pictures = pictures.shape[:-3], pictures.reshape(-1, *pictures.shape[-3:])
        frames, cover = pictures.new_full((len(pictures), *self.border[:2], 3), GREY), Cover()
        self.border.inside(frames).copy_(pictures)
        if self.median is not None:
            gaps = (pictures.float() - self.median).abs().amax(-1, keepdim=True)
            cover = Cover(((gaps - keying.LOW) / (keying.HIGH - keying.LOW)).clamp(0, 1))
        self.paint(frames, cover, values.expand(*batch, -1).reshape(len(frames), -1))
        return frames.view(*batch, *frames.shape[1:])

    def paint(
        self, frames: Tensor, cover: Cover, values: Tensor, which: slice = slice(None)
    ) -> None:
        """Those layers, into contiguous frames (n, ·, ·, 3)."""
        for layer in [*self.layers][which]:
            layer(frames, cover, values)


def can_show(nuisance: Nuisance) -> bool:
    return all(type(part) in LAYERS for part in nuisance.parts)


class _Layer(nn.Module):
    """`x` (width, 1) and `y` (height, 1, 1) count the pixels inside the border."""

    x: Tensor
    y: Tensor

    def __init__(self, part: Any, border: Any, columns: slice) -> None:
        super().__init__()
        self.part, self.border, self.columns = part, border, columns
        self.height, self.width = (side - 2 * border.thickness for side in border[:2])
        self.register_buffer("x", torch.arange(self.width)[:, None], False)
        self.register_buffer("y", torch.arange(self.height)[:, None, None], False)

    def forward(self, frames: Tensor, cover: Cover, values: Tensor) -> None:
        inside = self.border.inside(frames)
        shown = self.shown(inside.float(), cover, values[:, self.columns].float())
        inside.copy_((shown + 0.5).clamp(0, 255))

    def shown(self, levels: Tensor, cover: Cover, values: Tensor) -> Tensor:
        """From float pictures (n, height, width, 3) and the part's values (n, size)."""
        raise NotImplementedError


class _Light(_Layer):
    def shown(self, levels: Tensor, cover: Cover, values: Tensor) -> Tensor:
        gains, across, down = values[:, None, None].split([3, 1, 1], -1)
        x, y = (2 * self.x + 1) / self.width - 1, (2 * self.y + 1) / self.height - 1
        return levels * (1 + light.GAIN * gains + light.RAMP * (across * x + down * y))


class _Floor(_Layer):
    pictures: Tensor

    def __init__(self, part: Any, border: Any, columns: slice) -> None:
        super().__init__(part, border, columns)
        scaled = pictures.scaled(part.album, self.height, self.width)
        self.register_buffer("pictures", torch.tensor(scaled), False)

    def shown(self, levels: Tensor, cover: Cover, values: Tensor) -> Tensor:
        which, across, down = self.part.places(values)[:, None, None].unbind(-1)
        which = (which * len(self.pictures)).long().clamp(max=len(self.pictures) - 1)
        across, down = across * self.width, down * self.height
        rows = down.long() + torch.arange(self.height + 1, device=values.device)[:, None]
        columns = across.long() + torch.arange(self.width + 1, device=values.device)
        crops = self.pictures[which, rows, columns].float()
        crops = crops[:, :-1].lerp(crops[:, 1:], (down % 1)[..., None])
        crops = crops[:, :, :-1].lerp(crops[:, :, 1:], (across % 1)[..., None])
        share = self.part.share * (1 if cover.masks is None else 1 - cover.masks)
        return levels + share * (crops - levels)


class _Twin(_Layer):
    def shown(self, levels: Tensor, cover: Cover, values: Tensor) -> Tensor:
        assert cover.of
        colours = twin.saturated(values[:, :1], torch.arange(3, device=values.device))
        shares = min(self.part.strength, 1.0) * cover.of(values[:, 1:3]).masks
        return levels + shares * (colours[:, None, None] - levels)


class _Paint(_Layer):
    def shown(self, levels: Tensor, cover: Cover, values: Tensor) -> Tensor:
        if not (opacity := min(self.part.strength, 1.0)):
            return levels
        colours = (paint.MIDDLE + paint.REACH * values / opacity).clamp(0, 255)[:, None, None]
        inks = cover.masks * levels if cover.inks is None else cover.inks
        return levels + opacity * (cover.masks * colours - inks) * (cover.masks > 0)


class _Camera(_Layer):
    def shown(self, levels: Tensor, cover: Cover, values: Tensor) -> Tensor:
        right, down, turn = values[:, None, None].split(1, -1)
        cos, sin = (camera.TURN * turn).cos(), (camera.TURN * turn).sin()
        x, y = self.x - (self.width - 1) / 2, self.y - (self.height - 1) / 2
        across = (cos * x - sin * y) / self.width + camera.SHIFT * right
        along = (sin * x + cos * y) / self.height + camera.SHIFT * down
        grid, images = 2 * torch.cat([across, along], -1), levels.permute(0, 3, 1, 2)
        moved = functional.grid_sample(images, grid, padding_mode="border", align_corners=False)
        return moved.permute(0, 2, 3, 1)


class _Noise(_Layer):
    def shown(self, levels: Tensor, cover: Cover, values: Tensor) -> Tensor:
        count, halves = 3 * self.height * self.width, values.contiguous().view(torch.int32).long()
        seeds = _mix(halves[:, :1] & 0xFFFFFFFF | halves[:, 1:] << 32)
        words = _mix(seeds + GAMMA * torch.arange(-(-count // 8), device=values.device))
        random = words.view(torch.uint8)[:, :count].view_as(levels)
        return levels + self.part.step * (random - 127.5)


class _Patch(_Layer):
    places: Tensor
    levels: Tensor

    def __init__(self, part: Any, border: Any, columns: slice) -> None:
        super().__init__(part, border, columns)
        self.register_buffer("places", torch.from_numpy(part.places(border)), False)
        self.register_buffer("levels", torch.from_numpy(part.levels), False)

    def forward(self, frames: Tensor, cover: Cover, values: Tensor) -> None:
        numbers = values[:, None, self.columns].long()
        colours, pixels = numbers[..., :3], self.places[numbers[:, 0, -1] % len(self.places)]
        if self.part.noise:
            shifts = 8 * torch.arange(3, device=frames.device)
            keys = (colours << shifts).sum(-1)
            colours = _mix(keys << 32 | pixels)[..., None] >> shifts & 255
        each = torch.arange(len(numbers), device=frames.device)[:, None]
        frames.flatten(1, 2)[each, pixels] = self.levels[colours]


LAYERS: dict[type[Nuisance], type[_Layer]] = {
    **dict.fromkeys([light.Light, light.FaintLight, light.Flicker], _Light),
    **dict.fromkeys([floor.Floor, floor.Video], _Floor),
    twin.Twin: _Twin,
    paint.Paint: _Paint,
    camera.Camera: _Camera,
    noise.Noise: _Noise,
    Patch: _Patch,
}


def _mix(words: Tensor) -> Tensor:
    """`streams.mix` on int64, whose right shift drags the sign along."""

    def fold(words: Tensor, shift: int) -> Tensor:
        return words ^ (words >> shift & (1 << 64 - shift) - 1)

    return fold(fold(fold(words, 30) * FIRST, 27) * SECOND, 31)
