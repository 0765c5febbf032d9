"""The eraser of frames, which shows a model only the outlines of what bears on its actions."""

import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import count
from random import Random

import torch
from torch import Tensor
from torch.nn import functional

from wm_agents.batch import Batch
from wm_agents.device import CPU, full_precision
from wm_agents.erasing import outlines, roles
from wm_agents.erasing.eraser import TRANSITIONS, Eraser, batches
from wm_agents.erasing.layers import LAYERS, Layers
from wm_agents.erasing.matting import Matting
from wm_agents.erasing.steadying import relit
from wm_agents.networks.foreground import check_frames

SIDES = 8, 48
"""The layers see a frame with its side brought within these, and their covers are resized back."""
PAIRS_A_STEP = 96, 24, 16
"""In each of their three lessons, the layers take one step for so many transitions."""
AREAS = 0.5, 2.5
"""What cover costs in the last two. It starts low, or a thing that seldom moves loses its layer."""
FAINT = 0.1
"""A cover below this is shown as none."""
NEARBY, SPECK = 0.11, (0.3, 0.5)
"""A speck has under these shares of the frame's densest cover, within that share of a side."""
UNUSUAL = 24, 96
"""The levels by which a pixel differs from the median frame, for a mark of 0 and of 1."""
ECHOES, RECENT = 4, 32
"""A training masks a new batch in one of so many steps, and draws from the latest so many."""
MOST_BYTES = 2**29
"""Of those latest batches. If they are large, there are fewer."""
CHUNK = 128
SHOWN = {"agent": "the agent", "pushed": "what it pushes", "still": "still things in its way"}


class Mask(Eraser):
    """Gives uint8 frames that are black but for `SHOWN`, in red, green and blue.

    Until `fit` has found an agent it changes nothing.
    """

    kept: Tensor
    """(2, LAYERS + 1): the layers that add up to the agent, and to what it pushes."""
    obstacles: Tensor
    """(side, side): the pixels at which a still thing is shown."""
    areas: Tensor
    """The share of a frame that each of `SHOWN` covers on average."""

    def __init__(self, size: int) -> None:
        super().__init__()
        side = min(max(size + size % 2, SIDES[0]), SIDES[1])
        self.size, self.side = size, side
        self.layers = Layers(side).requires_grad_(False)
        self.register_buffer("kept", torch.zeros(2, LAYERS + 1))
        self.register_buffer("obstacles", torch.zeros(side, side))
        self.register_buffer("areas", torch.zeros(len(SHOWN)))
        self._in_use = False

    @property
    def is_fitted(self) -> bool:
        return bool(self.kept.any())

    def forward(self, frames: Tensor) -> Tensor:
        return self._masks(frames) if self.is_fitted else frames

    def erasing(self, next_batch: Callable[[], Batch]) -> Callable[[], Batch]:
        """To mask a batch can take longer than to learn from it, so each is used several times."""
        self._in_use = self.is_fitted
        # Its own random numbers, so that a training that resumes meets the same batches.
        echoed = self._echoed(next_batch, Random(int(torch.randint(2**31, ()))))
        return partial(next, echoed) if self._in_use else next_batch

    def missed(self, embed: Callable[[Tensor], Tensor], batch: Batch) -> Tensor | None:
        return outlines.missed(embed, batch.observations[0]) if self._in_use else None

    def _echoed(self, next_batch: Callable[[], Batch], random: Random) -> Iterator[Batch]:
        recent: deque[Batch] = deque()
        room = RECENT
        for step in count():
            if (is_filling := len(recent) < room) or step % ECHOES == 0:
                batch = next_batch().to(self.kept.device)
                room = min(RECENT, 1 + MOST_BYTES // batch.observations.numel())
                own = batch.showing(self._masks(batch.observations)).clone()
                recent = deque([*recent, own], room)
            yield recent[-1] if is_filling else random.choice(recent)

    def _masks(self, frames: Tensor) -> Tensor:
        check_frames(frames, self.size)
        flat = frames.reshape(-1, *frames.shape[-3:]).to(self.kept.device)
        with full_precision(flat.device):
            shown = (self._shown(self._small(own)) for own in flat.split(CHUNK))
            masks = torch.cat([_painted(own, self.size) for own in shown])
        return masks.view(frames.shape).to(frames.device)

    def _small(self, frames: Tensor) -> Tensor:
        return _resized(frames.permute(0, 3, 1, 2).float(), self.side)

    def _shown(self, small: Tensor) -> Tensor:
        """(n, 3, side, side), from 0 to 1."""
        behind = torch.eye(LAYERS + 1, device=small.device)[-1:]
        agent, pushed, clear = self.layers(small, torch.cat([self.kept, behind])).unbind(1)
        still = torch.zeros_like(agent)
        if not small.is_cpu or self.obstacles.any():  # To ask a GPU would make the CPU wait.
            still = self.obstacles * self._marks(small, clear)
        return torch.stack([agent, _without_specks(pushed), still], 1)

    def _marks(self, small: Tensor, clear: Tensor) -> Tensor:
        """Where the background is `clear` of layers, and is not the median frame's in any light."""
        apart = (relit(small, self.layers.usual) - self.layers.usual).abs().amax(1)
        return _ramp(apart, *UNUSUAL) * _ramp(clear, 0.75, 1)

    @torch.no_grad()
    def fit(self, next_batch: Callable[[], Batch], transitions: int = TRANSITIONS) -> None:
        place, moves = self.kept.device, []
        self.obstacles.zero_()
        self.areas.zero_()

        def pairs() -> Iterator[Tensor]:
            for batch in batches(next_batch, transitions):
                moves.append(batch.actions[0].float().clone())  # A loader may reuse its memory.
                yield torch.stack([*map(self._small, batch.observations[:2])]).contiguous()

        self._learn(Matting(self.to(CPU).layers, pairs()), torch.cat(moves))
        if not self.to(place).is_fitted:
            warnings.warn("erase hides nothing: the actions move nothing here", stacklevel=3)

    def _learn(self, matting: Matting, actions: Tensor) -> None:
        first, second, third = (len(actions) // own for own in PAIRS_A_STEP)
        apart, half = torch.eye(LAYERS, LAYERS + 1), len(actions) // 2
        matting.start(first)
        matting.refine(apart, second, 0.1, AREAS[0])
        # One thing may lie in several layers, such as its middle and its edges.
        found = roles.moved(self._survey(matting.pairs[:, :half], apart)[0], actions[:half])
        joined = torch.cat([found @ apart, apart[found.sum(0) == 0]])
        matting.refine(joined, third, 0, AREAS[1])
        sums, marks, changes = self._survey(matting.pairs, joined)
        self.kept.copy_((found := roles.moved(sums, actions)) @ joined)
        if self.is_fitted:
            reached = (changes[found.any(0)] > 0.5).any(0)
            self.obstacles.copy_(roles.obstacles(marks, found @ sums, actions, reached))
            self.areas[:2] = (found @ sums)[..., 0].mean((0, 1))
            self.areas[2] = (self.obstacles * marks).mean()

    def _survey(self, pairs: Tensor, unions: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Of `unions`, which hold every layer: their moments, the marks that both frames of a pair
        have, and the most by which each pixel's cover changes within a pair."""
        sums, marks, changes = [], [], torch.zeros(())
        for own in pairs.split(CHUNK // 2, 1):
            covers = self.layers(small := own.flatten(0, 1).float(), unions)
            sums.append(roles.moments(covers).unflatten(0, (2, -1)))
            marks.append(torch.minimum(*self._marks(small, 1 - covers.sum(1)).chunk(2)))
            changes = changes.maximum(torch.sub(*covers.chunk(2)).abs().amax(0))
        return torch.cat(sums, 1), torch.cat(marks), changes

    def in_words(self, names: Sequence[str] = ()) -> str:
        shown = zip(SHOWN.values(), self.areas.tolist(), strict=True)
        kept = ", ".join(f"{name} ({area:.1%} of a frame)" for name, area in shown if area)
        return f"the eraser keeps {kept}" if kept else "the eraser hides nothing"

    def metrics(self) -> dict[str, float]:
        return {f"kept_{name}": own for name, own in zip(SHOWN, self.areas.tolist(), strict=True)}


def _without_specks(covers: Tensor) -> Tensor:
    """Of covers (n, side, side). A floor has specks of any colour, but they are small and faint."""
    places = torch.linspace(0, 1 / NEARBY, covers.shape[-1], device=covers.device)
    blur = (places[:, None] - places).square().div(-2).exp()
    mass = blur @ covers.square() @ blur
    return covers * _ramp(mass / (mass.amax((1, 2), keepdim=True) + 1e-9), *SPECK)


def _painted(covers: Tensor, size: int) -> Tensor:
    """(n, 3, side, side) as uint8 frames."""
    return torch.stack(_resized(_ramp(covers, FAINT, 1), size).mul_(255).byte().unbind(1), -1)


def _ramp(values: Tensor, low: float, high: float) -> Tensor:
    return (values - low).div_(high - low).clamp_(0, 1)


def _resized(images: Tensor, side: int) -> Tensor:
    if images.shape[-1] == side:
        return images
    return functional.interpolate(images, side, mode="bilinear", antialias=True)
