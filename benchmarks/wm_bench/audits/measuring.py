"""An audit's rows: what one frozen model makes of each nuisance."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from torch import Tensor

from wm_agents.agent import Agent
from wm_agents.probes import tuned_probe
from wm_bench.audits.fitting import with_predictor
from wm_bench.audits.settings import AuditSettings
from wm_bench.audits.subject import Subject
from wm_bench.cell import Cell, Outcome
from wm_bench.measures import evaluation, evidence
from wm_bench.measures.probes import DRAWS, Sample, noise
from wm_bench.pixels.source import Scenes
from wm_bench.pixels.tasks import World, packed
from wm_bench.runs.rows import Rows
from wm_envs.nuisance import PATCHES, Patch

FITTED = "fitted-predictor"


def measure(
    subject: Subject,
    world: World,
    settings: AuditSettings,
    seed: int,
    fit: bool,
    tell: Callable[[str], None],
) -> Rows:
    """With `fit`, it plans with a predictor that is fitted under each nuisance."""
    agent = replace(subject.agent, planner=settings.planner)
    if noisy := noise(agent, world, seed):
        raise ValueError(noisy)
    count = max(settings.scenes, settings.share_scenes, settings.saliency_scenes)
    scenes, background = (
        world.scenes(count, seed, agent.size),
        evidence.background_of(agent, world, seed),
    )
    looks, outcomes = {}, {}
    for name in PATCHES:
        # One frame cannot show whether its patch will change, so those two give the same.
        if (coloured := name != "grey") not in looks:
            tell(f"probing the latent under {'a coloured' if coloured else 'the grey'} patch")
            looks[coloured] = _look(agent, scenes, count, background, Patch(name), settings, seed)
        cell = Cell("audit", world.env, name, subject.name, "full", FITTED if fit else "", seed)
        outcomes[cell] = looks[coloured]
        if not (settings.tasks and (fit or subject.plans)):
            continue
        tell(f"{'fitting a predictor, and ' if fit else ''}planning under the {name} patch")
        acting = with_predictor(agent, world, Patch(name), settings, seed) if fit else agent
        attempts = world.tasks.attempt(acting, {"nuisance": name}, seed, settings.tasks)
        solved, details = evaluation.success(attempts), {"plans": attempts.plans}
        metrics = solved.metrics | looks[coloured].metrics
        outcomes[cell] = Outcome(metrics, solved.per_task, None, looks[coloured].details | details)
    for floor in (
        world.tasks.floors if any("success" in own.metrics for own in outcomes.values()) else ()
    ):
        reached = evaluation.success(
            world.tasks.reference(floor, seed, settings.tasks, settings.planner)
        )
        outcomes |= {
            Cell("audit", world.env, n, floor, "reference", "", seed): reached for n in PATCHES
        }
    return Rows(
        {cell: own.metrics for cell, own in outcomes.items()},
        {cell: own.details for cell, own in outcomes.items()},
    )


def _look(
    agent: Agent,
    scenes: Scenes,
    count: int,
    background: Tensor,
    patch: Patch,
    settings: AuditSettings,
    seed: int,
) -> Outcome:
    given = agent.model, agent.device
    metrics = Sample(scenes, count, patch, seed).explained(*given, tuned_probe)
    recoloured = Sample(scenes, DRAWS * count, patch, seed)
    metrics["patch_share"] = recoloured.share(*given, settings.share_scenes)
    frames = recoloured.frames(np.linspace(0, count - 1, settings.saliency_scenes, dtype=int))
    maps = evidence.saliencies(agent, frames, background)
    metrics["patch_saliency"] = evidence.on_patch(maps, patch)
    shown = slice(evidence.MAPS)
    details = {"saliency": maps[shown].tolist(), "scenes": packed(frames[shown])}
    return Outcome(metrics, details=details)
