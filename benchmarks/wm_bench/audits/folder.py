"""An audit's folder, which only another audit of the same model may write again."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

from wm_agents.agent import Agent
from wm_agents.files import check_writable
from wm_agents.world_model import embed
from wm_bench.audits.subject import Subject
from wm_bench.given import digests
from wm_bench.measures.probes import DRAWS
from wm_bench.runs.files import read_json, write_json

FORMAT_VERSION = 3
"""An earlier one has other digests or none, so its model may be another, and it always stays."""
FILE = "audit.json"


def identity(subjects: Sequence[Subject], world: str, world_digest: str | None) -> dict[str, Any]:
    """Models often share a name, so it has a digest of the weights, the code and some latents.

    A log counts as a world here.
    """
    return {
        "format_version": FORMAT_VERSION,
        "model": ", ".join(subject.name for subject in subjects),
        "world": world,
        "model_digest": " ".join(map(_digest, subjects)),
        "world_digest": world_digest,
    }


@torch.inference_mode()
def _digest(subject: Subject) -> str:
    agent, generator = subject.agent, torch.Generator().manual_seed(0)
    shape = DRAWS, agent.size, agent.size, 3
    frames = torch.randint(256, shape, generator=generator, dtype=torch.uint8)
    latents = embed(agent.model, frames.to(agent.device)).cpu()
    planning = [agent.weights, repr(agent.planner)] if isinstance(subject.model, Agent) else []
    return digests.digest(subject.model, planning, latents)


def check(folder: Path, about: dict[str, Any]) -> None:
    """Refuse one that holds anything but an audit with that `identity`."""
    if (folder / FILE).exists():
        earlier = read_json(folder / FILE)
        if differing := [key for key, value in about.items() if earlier.get(key) != value]:
            cause = f"whose {differing[0].removesuffix('_digest')} is another"
            if differing[0] == "format_version":
                cause = "from another release, which may be of another model"
            raise FileExistsError(
                f"{folder} holds an audit of {earlier.get('model')} in {earlier.get('world')}, "
                f"{cause}; use another --out"
            )
    else:
        for name in ("run.json", "results.csv", "report.html"):
            if (folder / name).exists():
                raise FileExistsError(
                    f"{folder} holds a {name} that is not from an audit; use another --out"
                )
    check_writable(folder / FILE)


def claim(folder: Path, about: dict[str, Any], more: dict[str, Any]) -> None:
    """Write audit.json, unless another command has taken the folder since it was checked."""
    new = not (folder / FILE).exists()
    check(folder, about)
    write_json(folder / FILE, about | more, new)
