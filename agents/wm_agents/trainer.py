"""The one training loop, for every objective and every kind of network."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from importlib.util import find_spec
from itertools import accumulate, compress, pairwise

import torch
from rich.console import Console
from rich.progress import track
from torch import Tensor

from wm_agents import compiling, finite, fused
from wm_agents import device as devices
from wm_agents.batch import Batch
from wm_agents.curves import LossLog, Progress
from wm_agents.erasing.eraser import FEWEST, TRANSITIONS, eraser_of
from wm_agents.networks.recomputing import set_recomputing
from wm_agents.objectives import Objective
from wm_agents.settings import check_weights
from wm_agents.snapshots import Snapshots, capture, restore
from wm_agents.soap import Soap

READ_EVERY = 25
"""Steps between two looks at the loss. Each look makes the CPU wait for a GPU."""


@dataclass(frozen=True)
class TrainSettings:
    """AdamW, with a linear warm-up and a cosine decay in each of the objective's stages."""

    steps: int
    """Steps of the optimiser."""
    learning_rate: float
    """The learning rate at its peak."""
    warmup: int = 0
    """Steps over which the learning rate rises."""
    betas: tuple[float, float] = (0.9, 0.99)
    """Adam's two rates of forgetting."""
    weight_decay: float = 0.0
    """AdamW's weight decay."""
    clip: float | None = None
    """The largest norm of the gradient."""
    bf16: bool = False
    """Use bf16 for matrix products, where the hardware has it."""
    compile: bool = False
    """Fuse the loss's operations with `torch.compile`. Without a compiler this only warns."""
    fused: bool = False
    """Use the CPU kernels of `wm_agents.fused`, which round differently. `compile` overrules it."""
    soap: bool = False
    """Take AdamW's steps in the eigenbasis of each matrix's gradients: see `wm_agents.soap`."""
    recompute: bool = False
    """Run a ViT's blocks again for the gradient, in place of keeping their activations."""
    erase_sample: int = TRANSITIONS
    """Transitions that the eraser studies, if the objective has one."""
    outlines: float = 0.5
    """Behind a mask and with no decoder: the weight of telling the mask's outlines from z."""

    def __post_init__(self) -> None:
        if self.clip is not None and self.clip <= 0:
            raise ValueError(f"clip must be above 0, got {self.clip}")
        check_weights(outlines=self.outlines)
        if self.erase_sample < FEWEST:
            raise ValueError(f"erase_sample must be at least {FEWEST}, got {self.erase_sample}")


def progress_bar(steps: range) -> Iterable[int]:
    """A bar on standard error."""
    console = Console(stderr=True)
    return track(steps, "training", console=console, transient=True, disable=no_bars(console))


def no_bars(console: Console) -> bool:
    """In a notebook they need ipywidgets."""
    return console.is_jupyter and not find_spec("ipywidgets")


def train(
    model: Objective,
    next_batch: Callable[[], Batch],
    settings: TrainSettings,
    device: torch.device | None = None,
    progress: Progress = progress_bar,
    log: LossLog | None = None,
    snapshots: Snapshots | None = None,
    watch: Callable[[int], None] | None = None,
) -> float:
    """Train `model` in place, and leave it on `device` (a GPU if there is one) in eval mode.

    Returns the mean loss over the last 2% of the steps. A loss or a weight that is not finite
    raises `FloatingPointError`, within `READ_EVERY` steps.

    If `snapshots` has one, the training goes on from there. The batches before it are drawn again
    and dropped, so that any source of batches comes to where it was. `log` is told of those steps
    too. `watch` is told how many steps are done only when the model is at that step.
    """
    device = device or devices.choose()
    model.to(device)
    _keep_freed_memory()
    if eraser := eraser_of(model):
        model.fit_eraser(next_batch, settings.erase_sample)
        next_batch = eraser.erasing(next_batch)
    outlined = eraser if eraser and settings.outlines and not model.decodes else None
    if encoded := model.encoded_once(next_batch, settings.steps, progress):
        next_batch, outlined = encoded, None
    parameters = [parameter for parameter in model.parameters() if parameter.requires_grad]
    optimiser = (Soap if settings.soap else torch.optim.AdamW)(
        parameters, betas=settings.betas, weight_decay=settings.weight_decay, fused=True
    )
    loss = model.loss
    set_recomputing(model, settings.recompute)
    if compiled := settings.compile and compiling.possible(device):
        # Otherwise a process compiles only eight variants of a loss, and runs the rest eagerly.
        torch.compiler.reset()
        loss = torch.compile(loss, dynamic=False)
    kernels = settings.fused and not compiled
    ends = [round(share * settings.steps) for share in accumulate(model.stages, initial=0.0)]
    stages = [range(*pair) for pair in pairwise(ends)]
    unread: list[Tensor] = []
    totals: list[float] = []
    logged: list[tuple[int, dict[str, float]]] = []
    if snapshots and (snapshot := snapshots.load()):
        totals, logged = snapshot["totals"], snapshot["logged"]
        for _ in progress(range(len(totals))):
            next_batch()
        restore(snapshot, model, optimiser, device)
        if log:
            for entry in logged:
                log(*entry)
    first = len(totals)
    for step in progress(range(first, settings.steps)):
        number, stage = next((i, steps) for i, steps in enumerate(stages) if step in steps)
        if step in (first, stage.start):
            model.stage = number
            model.train()
        optimiser.param_groups[0]["lr"] = _rate(settings, step - stage.start, len(stage))
        batch = next_batch().to(device)
        with devices.mixed_precision(device, settings.bf16), fused.enabled(kernels):
            if isinstance(terms := loss(batch), Tensor):
                raise ValueError('loss must return its terms by name, such as {"error": error}')
            if outlined and (missed := outlined.missed(model.embed, batch)) is not None:
                terms = terms | {"outlines": settings.outlines * missed}
        values = torch.stack([term.sum() for term in terms.values()])
        optimiser.zero_grad()
        values.sum().backward()
        if settings.clip is not None:
            torch.nn.utils.clip_grad_norm_(parameters, settings.clip)
        optimiser.step()
        with torch.no_grad():
            model.after_step()

        unread.append(values.detach())
        if len(unread) == READ_EVERY or step == stage[-1]:
            due = snapshots is not None and snapshots.is_due()
            # No later loss would show these before they are stored. They share the one transfer.
            faults = finite.faults(model) if due or step + 1 == settings.steps else {}
            read = torch.cat([*unread, *(own.to(device) for own in faults.values())]).cpu()
            losses, spoilt = read.split([len(read) - len(faults), len(faults)])
            recent, unread = losses.view(len(unread), -1), []
            _check(recent, list(terms), len(totals), settings)
            totals += recent.sum(1).tolist()
            logged.append((step + 1, dict(zip(terms, recent.mean(0).tolist(), strict=True))))
            for name in compress(faults, spoilt):
                raise _diverged(step + 1, f"{name} holds NaN or infinity", settings)
            if log:
                log(*logged[-1])
            if watch:
                watch(step + 1)
            if snapshots and due:
                history = {"totals": totals, "logged": logged}
                snapshots.save(capture(model, optimiser, device) | history)
    model.eval()
    tail = totals[-math.ceil(settings.steps / 50) :]
    return sum(total / len(tail) for total in tail)


def _keep_freed_memory() -> None:
    """glibc keeps up to twice the largest block that was freed, if that had under 32 MiB. It would
    otherwise give a step's activations back to the system, and page them in again."""
    bytes(30 * 2**20)


def _rate(settings: TrainSettings, step: int, steps: int) -> float:
    warm = min((step + 1) / (settings.warmup + 1), 1.0)
    decay = (1 + math.cos(math.pi * step / steps)) / 2
    return settings.learning_rate * warm * decay


def _check(values: Tensor, names: list[str], done: int, settings: TrainSettings) -> None:
    """`values` (steps, terms) are those of the steps after the first `done`."""
    if bad := (~values.isfinite()).nonzero().tolist():
        step, term = bad[0]
        cause = f"the loss term {names[term]!r} is {values[step, term]}"
        raise _diverged(done + step + 1, cause, settings)


def _diverged(step: int, cause: str, settings: TrainSettings) -> FloatingPointError:
    return FloatingPointError(
        f"training diverged at step {step} of {settings.steps}: {cause}. Check that the data are "
        f"finite, or try a learning rate below {settings.learning_rate:g}"
    )
