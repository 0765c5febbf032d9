"""An audit's rows: what one frozen model makes of each nuisance."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from wm_agents.probes import tuned_probe
from wm_bench.audits.fitting import with_predictor
from wm_bench.audits.settings import AuditSettings
from wm_bench.audits.subject import Subject
from wm_bench.cell import Cell, Outcome
from wm_bench.measures import evaluation, evidence
from wm_bench.measures.probes import DRAWS, Sample, noise, share_name
from wm_bench.pixels.nuisances import Keywords
from wm_bench.pixels.tasks import World, packed
from wm_bench.report import gallery
from wm_bench.runs.rows import Rows
from wm_envs.nuisance import PATCHES, Nuisance, Patch

FITTED = "fitted-predictor"


def measure(
    subject: Subject,
    world: World,
    settings: AuditSettings,
    seed: int,
    fit: bool,
    tell: Callable[[str], None],
    further: Mapping[str, Keywords],
) -> Rows:
    """Under the three patches, and `further` nuisances.

    With `fit`, it plans with a predictor that is fitted under each.
    """
    agent = replace(subject.agent, planner=settings.planner)
    if noisy := noise(agent, world, seed):
        raise ValueError(noisy)
    count = max(settings.scenes, settings.share_scenes, settings.saliency_scenes)
    scenes = world.scenes(count, seed, agent.size)
    background = evidence.background_of(agent, world, seed)
    plans = settings.tasks > 0 and (fit or subject.plans)

    def look(nuisance: Nuisance) -> Outcome:
        given = agent.model, agent.device
        metrics = Sample(scenes, count, nuisance, seed).explained(*given, tuned_probe)
        recoloured = Sample(scenes, DRAWS * count, nuisance, seed)
        metrics[share_name(nuisance)] = recoloured.share(*given, settings.share_scenes)
        if not isinstance(nuisance, Patch):
            return Outcome(metrics)
        frames = recoloured.frames(np.linspace(0, count - 1, settings.saliency_scenes, dtype=int))
        maps = evidence.saliencies(agent, frames, background)
        metrics["patch_saliency"] = evidence.on_patch(maps, nuisance)
        shown = slice(evidence.MAPS)
        details = {"saliency": maps[shown].tolist(), "scenes": packed(frames[shown])}
        return Outcome(metrics, details=details)

    looks, metrics, details = {}, {}, {}
    conditions = {name: {"nuisance": name} for name in PATCHES} | {**further}
    for name, keywords in conditions.items():
        # One frame cannot show whether its patch will change, so those two give the same.
        nuisance, kind = world.nuisance(keywords), "stable" if name == "unpredictable" else name
        if kind not in looks:
            tell(f"probing the latent under {name}")
            looks[kind] = look(nuisance)
        cell = Cell("audit", world.env, name, subject.name, "full", FITTED if fit else "", seed)
        metrics[cell], details[cell] = looks[kind].metrics, looks[kind].details
        if name not in PATCHES:
            details[cell] = gallery.details(world, keywords, agent.size)
        if plans:
            tell(f"{'fitting a predictor, and ' if fit else ''}planning under {name}")
            acting = with_predictor(agent, world, nuisance, settings, seed) if fit else agent
            attempts = world.tasks.attempt(acting, keywords, seed, settings.tasks)
            metrics[cell] = evaluation.success(attempts).metrics | metrics[cell]
            details[cell] = details[cell] | {"plans": attempts.plans}
    for floor in world.tasks.floors if plans else ():
        attempts = world.tasks.reference(floor, seed, settings.tasks, settings.planner)
        for name in conditions:
            cell = Cell("audit", world.env, name, floor, "reference", "", seed)
            metrics[cell] = evaluation.success(attempts).metrics
    return Rows(metrics, details)
