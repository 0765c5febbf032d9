"""`wm_bench.audit`, given a log."""

import sys
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from wm_agents.agent import Agent
from wm_agents.resting import at_rest
from wm_bench.api.audit_results import results_of
from wm_bench.audits import folder as folders
from wm_bench.audits.logs import measuring, page
from wm_bench.audits.logs.subject import subject_of
from wm_bench.audits.logs.verdict import shown, verdict
from wm_bench.audits.settings import LogSettings, usual_on_log
from wm_bench.audits.words import distinct
from wm_bench.given import digests
from wm_bench.pixels.nuisances import Knobs, again, chosen, named, nuisance_of, recorded
from wm_bench.runs.changes import Changes
from wm_bench.runs.rows import Rows
from wm_bench.worlds.logs import added
from wm_envs.datasets import Dataset
from wm_envs.nuisance.lookup import Choice

NUISANCES = ("light", "camera", "noise")


def audit_log(
    models: Sequence[tuple[str, Any]],
    dataset: Dataset,
    add: Choice,
    nuisances: list[Choice],
    changes: Changes,
    seed: int,
    folder: Path | None,
) -> pd.DataFrame:
    """Of models that are open, with their names."""
    if not dataset.frame:
        raise ValueError(
            f"an audit needs frames, and {dataset.path} is read as vectors; if it has a camera, "
            "name it as --observation"
        )
    log = measuring.Log(dataset, nuisance_of(chosen(add)))
    tried = {name: own for name, own in named([*NUISANCES, *nuisances]).items() if name != "grey"}
    for nuisance in [log.added, *map(nuisance_of, tried.values())]:
        if nuisance.varies:
            added.check(nuisance, dataset)
    names = distinct([name for name, _ in models])
    subjects = [
        subject_of(n, own, dataset, log.found) for n, (_, own) in zip(names, models, strict=True)
    ]
    each = [changes.apply(usual_on_log(getattr(own.model, "size", 0) or 0)) for own in subjects]
    each[0].check_taken(tried)
    if add and (knobs := each[0].knobs()):
        raise ValueError(
            f"--set {min(knobs)} could mean --add or the nuisances that are tried; give a strength "
            "with the name, as in --add light@0.3"
        )
    made = {name: nuisance_of(each[0].turned(own)) for name, own in tried.items()}
    about: dict[str, Any] = {}
    with ExitStack() as stack:
        for subject in subjects:
            stack.enter_context(at_rest(subject.model, subject.agent.device))
        if folder:
            read = log.marks, [*dataset.layout.observations], recorded(chosen(add))
            about = folders.identity(subjects, dataset.path.name, digests.digest(read))
            folders.check(folder, about)
        tell = partial(print, file=sys.stderr)
        everyone = measuring.measure(subjects, log, each[0], seed, tell)
        for findings, settings in zip(everyone, each, strict=True):
            tell(f"adding nuisances for {findings.subject.name}, and mapping where it looks")
            measuring.look_closer(findings, made, settings)
    rows = Rows({cell: m for own in everyone for cell, m in own.rows().metrics.items()})
    more = {"seed": seed, "settings": dict(zip(names, map(asdict, each), strict=True))}
    more |= {"added": recorded(chosen(add)), "nuisances": [*map(recorded, tried.values())]}
    return results_of(rows, page.parts(everyone), folder, about, more)


def scores_after_training(name: str, agent: Agent, dataset: Dataset, add: Choice) -> list[str]:
    """Lines with its scores and its verdict, on frames or vectors. `add` is what it was given."""
    keywords = again(agent.origin["patch"], add, Knobs()) if add else {}
    log = measuring.Log(dataset, nuisance_of(keywords))
    subject = subject_of(name, agent, dataset, log.found)
    with at_rest(agent.model, agent.device):
        (findings,) = measuring.measure([subject], log, LogSettings(), agent.origin["seed"])
    title = f"On {findings.sample.episodes} held-out episodes, with 95% intervals:"
    width = max(map(len, findings.scores), default=0)
    scores = [f"  {name:{width}}  {shown(own)}" for name, own in findings.scores.items()]
    return [*([title, *scores] if scores else []), verdict(findings)]
