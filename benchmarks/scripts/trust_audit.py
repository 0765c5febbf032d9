"""How far an audit on a log tells which planners work.

`python benchmarks/scripts/trust_audit.py RUN ...` audits each model of those runs on a log of new
episodes, from its world and under its nuisance. It adds a row for each to `results/trust.csv`, and
skips those that have one. With or without runs, it prints the tables of docs/results/audits.md.
Runs with "later" in their names had no part in choosing the verdict's limits, and stand apart.
"""

import json
import sys
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import torch

import wm_bench
from wm_bench import stats, worlds
from wm_bench.audits.logs import measuring, verdict
from wm_bench.audits.logs.subject import subject_of
from wm_bench.audits.settings import LogSettings
from wm_bench.given.digests import digest
from wm_bench.measures import evidence
from wm_bench.measures.probes import share_name
from wm_bench.measures.thresholds import ENTERS
from wm_bench.report.leaderboard import ABLE
from wm_bench.runs.store import Store
from wm_envs import datasets
from wm_envs.frame import CELLS
from wm_envs.nuisance import Patch

ROWS = Path(__file__).parents[1] / "results" / "trust.csv"
EPISODES, STEPS, SEED = 200, 60, 1_000
"""Of each log. No model has trained on that seed."""
SCORES = ("action_choice", "action_r2", "state_r2", "episode_share", "rankme", "loss")
WORLDS = ("reacher", "rooms", "push")
MAPPED = ("stable", "light", "floor", "video", "twin")
"""The nuisances that tell episodes apart, in pixels that are not the task's."""
HITS = ("map_hits", "hiding_hits", "chance_hits")


@lru_cache(64)
def log_of(folder: str, world: str, keywords: str) -> measuring.Log:
    path = Path(folder, f"{digest(world, keywords)}.states")
    datasets.write(datasets.Recipe(EPISODES, STEPS, SEED, 36, json.loads(keywords), world), path)
    return measuring.Log(datasets.read(path))


def rankme(latents: torch.Tensor) -> float:
    """The effective rank of Garrido et al. (2023): exp of the singular values' entropy."""
    values = torch.linalg.svdvals(latents.flatten(0, 1))
    shares = values / values.sum() + 1e-7
    return float((-shares * shares.log()).sum().exp())


def hits(found: measuring.Findings, world: Any) -> dict[str, float]:
    """How often a map's brightest cell shows the nuisance and nothing of the task.

    Beside it are the same for hiding each cell behind the median frame, and for any cell.
    """
    measuring.look_closer(found, {}, LogSettings())
    clips, plain, agent = found.sample.clips, world.scene.renderer(36), found.subject.agent
    assert found.maps
    assert clips.states is not None
    frames = clips.seen[36][found.maps.clips, 0]
    bare = plain(clips.states[found.maps.clips, 0], Patch().blank(1))

    def cells(differs: np.ndarray) -> np.ndarray:
        return differs.reshape(len(frames), 2, CELLS, 2, CELLS, 6).any((1, 3, 5))

    right = (cells(frames != bare) & ~cells(bare != plain.background)).reshape(len(frames), -1)
    median = torch.from_numpy(clips.seen[36][:, 0]).median(0).values
    maps = found.maps.heat, evidence.saliencies(agent, frames[:, 0], median)
    rates = [right[range(len(right)), own.reshape(right.shape).argmax(1)].mean() for own in maps]
    return dict(zip(HITS, [*rates, right.mean()], strict=True))


def audited(run: Path, folder: str, known: set[str]) -> Iterator[dict[str, Any]]:
    """A model that two runs share is taken once."""
    rows = Store(run).rows()
    for cell, metrics in rows.metrics.items():
        if not (path := run / "checkpoints" / f"{cell.name}.safetensors").exists():
            continue
        agent = wm_bench.load(path)
        if (mark := digest([*agent.model.state_dict().values()])) in known:  # type: ignore[attr-defined]
            continue
        known.add(mark)
        world = worlds.find(agent.origin["world"])
        log = log_of(folder, world.name, json.dumps(agent.origin["patch"]))
        subject = subject_of(cell.name, agent, log.dataset, log.found)
        (found,) = measuring.measure([subject], log, LogSettings(), 0)
        scores = {name: own.value for name, own in found.scores.items()}
        probes = [max(scores.pop(name), 0) for name in [*scores] if name.startswith("r2_")]
        floors = [rows.where(env=cell.env, objective=n).mean("success") for n in world.tasks.floors]
        share = metrics[share_name(world.nuisance(agent.origin["patch"]))]
        is_mapped = share >= ENTERS and any(kind in cell.condition for kind in MAPPED)
        yield {
            "model": mark,
            "run": run.name,
            "world": world.name,
            **{name: getattr(cell, name) for name in ("condition", "objective", "variant", "seed")},
            **{name: metrics[name] for name in ("success", "tasks", "loss")},
            "floor": max(floors),
            "nuisance_share": share,
            **scores,
            "state_r2": np.mean(probes),
            "rankme": rankme(found.latents),
            **{f"true_{name}": own.value for name, own in found.true_values.items()},
            **(hits(found, world) if is_mapped and not found.is_blind else dict.fromkeys(HITS)),
        }


def judged(row: pd.Series, without: str) -> bool:
    """Whether the verdict says that it fails, had it none of the scores that begin so."""
    scores = {str(name): own for name, own in row.items() if not str(name).startswith(without)}
    true_values = {name[5:]: own for name, own in scores.items() if name.startswith("true_")}
    return bool(verdict.fails(scores, true_values))


def accuracy(rows: pd.DataFrame, without: str = "-") -> str:
    """A planner is sound from halfway between its floor and 100%."""
    failed = rows.success < rows.floor + ABLE * (1 - rows.floor)
    right = rows.apply(judged, axis=1, without=without) == failed
    kinds = [right[failed], right[~failed]]
    counts = ", ".join(f"{own.sum()}/{len(own)}" for own in kinds)
    return f"{np.mean([own.mean() for own in kinds]):.0%} ({counts})".replace("nan% ", "")


def groups(rows: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    lows = [stats.wilson(row.success * row.tasks, row.tasks)[0] for _, row in rows.iterrows()]
    parts = {"above the floor": rows.floor < lows, "later": rows.run.str.contains("later")}
    parts["stock CNN"] = rows.variant == "stock"
    for name in WORLDS:
        yield f"**{worlds.find(name).title}**", (every := rows[rows.world == name])
        for label, chosen in parts.items():
            if 0 < len(own := every[chosen[every.index]]) < len(every):
                yield label, own


def tables(rows: pd.DataFrame) -> Iterator[str]:
    """The lines of their bodies: the correlations, the verdicts and the maps."""
    lines = []
    for label, own in groups(rows):
        each = own[[*SCORES, "success"]].corr("spearman").success[[*SCORES]]
        lines.append([label, len(own), *(f"{r:z.2f}".replace("-", "−") for r in each)])
    for label, own in groups(rows):
        lines.append(
            [label, *(accuracy(own, lacking) for lacking in ("-", "true_", "action_choice"))]
        )
    for kind in MAPPED:
        own = rows[rows.condition.str.contains(kind) & rows.map_hits.notna()]
        rates = [own[own.world == name][[*HITS]].mean() for name in WORLDS]
        cells = ["{:.0%} ({:.0%}, {:.0%})".format(*each) for each in rates]
        lines.append([f"`{kind}`", len(own), *cells])
    return (f"| {' | '.join(map(str, line))} |" for line in lines)


def read() -> pd.DataFrame:
    return pd.read_csv(ROWS, dtype={"model": str})


if __name__ == "__main__":
    with TemporaryDirectory() as logs:
        for run in sys.argv[1:]:
            for row in audited(Path(run), logs, {*read().model} if ROWS.exists() else set()):
                line, is_new = pd.DataFrame([row]), not ROWS.exists()
                line.to_csv(ROWS, mode="a", header=is_new, index=False, float_format="%.5g")
    print(*tables(read()), sep="\n")
