"""How far an audit on a log tells which planners work.

`python benchmarks/scripts/trust_audit.py RUN ...` audits each model of those runs on a log of new
episodes, from its world and under its nuisance. It adds a row for each to `results/trust.csv`, and
skips those that have one. With or without runs, it prints the tables of docs/audit-log.md.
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
from wm_bench.measures.probes import share_name
from wm_bench.report.leaderboard import ABLE
from wm_bench.runs.store import Store
from wm_envs import datasets

ROWS = Path(__file__).parents[1] / "results" / "trust.csv"
EPISODES, STEPS, SEED = 200, 60, 1_000
"""Of each log. No model has trained on that seed."""
SCORES = ("action_choice", "action_r2", "state_r2", "episode_share", "rankme", "loss")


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
        yield {
            "model": mark,
            "world": world.name,
            **{name: getattr(cell, name) for name in ("condition", "objective", "variant", "seed")},
            **{name: metrics[name] for name in ("success", "tasks", "loss")},
            "floor": max(floors),
            "nuisance_share": metrics[share_name(world.nuisance(agent.origin["patch"]))],
            **scores,
            "state_r2": np.mean(probes),
            "rankme": rankme(found.latents),
            **{f"true_{name}": own.value for name, own in found.sample.true_values.items()},
        }


def judged(rows: pd.DataFrame, without: tuple[str, ...] = ()) -> pd.Series:
    """Whether the verdict says that each fails, as if it lacked those scores."""

    def fails(row: pd.Series) -> bool:
        true_values = {name[5:]: own for name, own in row.items() if str(name).startswith("true_")}  # type: ignore[index]
        return bool(verdict.fails(row.drop([*without]).to_dict(), true_values))

    return rows.apply(fails, axis=1)


def accuracy(rows: pd.DataFrame, without: tuple[str, ...] = ()) -> str:
    """A planner is sound from halfway between its floor and 100%."""
    failed = rows.success < rows.floor + ABLE * (1 - rows.floor)
    right = [(judged(rows, without) == failed)[failed == kind] for kind in (True, False)]
    counts = ", ".join(f"{own.sum()} of {len(own)}" for own in right)
    return (
        f"{np.mean([own.mean() for own in right]):.0%} ({counts})"
        if all(map(len, right))
        else counts
    )


def groups(rows: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    for name, world in worlds.WORLDS.items():
        if len(own := rows[rows.world == name]):
            lows = [
                stats.wilson(row.success * row.tasks, row.tasks)[0] for _, row in own.iterrows()
            ]
            yield world.title, own
            yield "above the floor", own[lows > own.floor]


def tables(rows: pd.DataFrame) -> Iterator[str]:
    """The lines of their bodies."""
    for label, own in groups(rows):
        each = own[[*SCORES, "success"]].corr("spearman").success[[*SCORES]]
        yield f"| {label} | {len(own)} | {' | '.join(f'{r:z.2f}' for r in each)} |".replace(
            "-", "−"
        )
    for label, own in groups(rows):
        yield f"| {label} | {accuracy(own)} | {accuracy(own, ('action_choice',))} |"


def read() -> pd.DataFrame:
    return pd.read_csv(ROWS, dtype={"model": str}, keep_default_na=False)


if __name__ == "__main__":
    with TemporaryDirectory() as logs:
        for run in sys.argv[1:]:
            for row in audited(Path(run), logs, {*read().model} if ROWS.exists() else set()):
                header = not ROWS.exists()
                pd.DataFrame([row]).to_csv(
                    ROWS, mode="a", header=header, index=False, float_format="%.5g"
                )
    print(*tables(read()), sep="\n")
