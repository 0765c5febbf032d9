"""An audit's rows: what one frozen model makes of each nuisance."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from wm_agents.probes import tuned_probe
from wm_bench.audits.fitting import with_predictor
from wm_bench.audits.settings import AuditSettings
from wm_bench.audits.subject import Subject
from wm_bench.cell import Cell, Outcome
from wm_bench.measures import evaluation, evidence
from wm_bench.measures.probes import DRAWS, Sample, noise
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
    scenes = world.scenes(count, seed, agent.size)
    background = evidence.background_of(agent, world, seed)
    plans = settings.tasks > 0 and (fit or subject.plans)

    def look(patch: Patch) -> Outcome:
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

    looks, metrics, details = {}, {}, {}
    for name in PATCHES:
        # One frame cannot show whether its patch will change, so those two give the same.
        if (coloured := name != "grey") not in looks:
            tell(f"probing the latent under {'a coloured' if coloured else 'the grey'} patch")
            looks[coloured] = look(Patch(name))
        cell = Cell("audit", world.env, name, subject.name, "full", FITTED if fit else "", seed)
        metrics[cell], details[cell] = looks[coloured].metrics, looks[coloured].details
        if plans:
            tell(f"{'fitting a predictor, and ' if fit else ''}planning under the {name} patch")
            acting = with_predictor(agent, world, Patch(name), settings, seed) if fit else agent
            attempts = world.tasks.attempt(acting, {"nuisance": name}, seed, settings.tasks)
            metrics[cell] = evaluation.success(attempts).metrics | metrics[cell]
            details[cell] = details[cell] | {"plans": attempts.plans}
    for floor in world.tasks.floors if plans else ():
        attempts = world.tasks.reference(floor, seed, settings.tasks, settings.planner)
        for name in PATCHES:
            cell = Cell("audit", world.env, name, floor, "reference", "", seed)
            metrics[cell] = evaluation.success(attempts).metrics
    return Rows(metrics, details)
