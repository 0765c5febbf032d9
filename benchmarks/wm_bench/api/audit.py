"""`wm_bench.audit`"""

import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from wm_agents.agent import Agent
from wm_agents.resting import at_rest
from wm_bench.api.arguments import several
from wm_bench.api.audit_log import audit_log
from wm_bench.api.audit_results import results_of
from wm_bench.audits import folder as folders
from wm_bench.audits import measuring, verdict
from wm_bench.audits.settings import AuditSettings, usual
from wm_bench.audits.subject import HUB, check_sees_frames, opened, subject_of
from wm_bench.cell import MAX_SEED
from wm_bench.experiments import gauntlet
from wm_bench.given import user_data, user_objectives
from wm_bench.given.signals import guarded
from wm_bench.pixels import footprint
from wm_bench.pixels.nuisances import Keywords, is_same, named, recorded
from wm_bench.pixels.tasks import World
from wm_bench.report.html import Part
from wm_bench.runs.changes import Assignments, Changes
from wm_bench.worlds.saved import world_of
from wm_bench.worlds.user_worlds import Given, Options
from wm_envs import checks
from wm_envs.datasets.choice import flag
from wm_envs.nuisance import KNOBS, PATCHES, is_complete
from wm_envs.nuisance.lookup import Choice


@guarded()
def audit(
    model: Any,
    *,
    out: Path | str | None = None,
    data: user_data.Given | None = None,
    add: Choice = None,
    world: Given | None = None,
    world_option: Options | None = None,
    objective: user_objectives.Given | None = None,
    tokens: bool = False,
    fit_predictor: bool = False,
    tasks: int | None = None,
    seed: int = 0,
    rule: Callable[[Any, Any], bool] | str | None = None,
    device: str = "auto",
    set: Assignments | None = None,
    nuisances: Choice | Sequence[Choice] = None,
    **reading: Any,
) -> pd.DataFrame:
    """Measure what a trained model's encoder looks at, and return the rows of results.csv.

    The arguments are the flags of `wm-bench audit`, but `out` may be left out. `model` may also be
    an agent, or any object with `encode`, from uint8 frames (n, size, size, 3) to latents of any
    shape, (n, ...). Such an object stays on its device, and is left as it was. With `data` it may
    be a list of models. The result's `attrs` hold the `verdict`, and the path of the `report`.
    """
    checks.integer("--seed", seed, 0, MAX_SEED)
    given = [*model] if isinstance(model, list | tuple) else [model]
    if not given:
        raise ValueError(
            "an audit needs a model; name it first, as --set and others take many words"
        )
    if tokens and not any(isinstance(own, str) and own.startswith(HUB) for own in given):
        raise ValueError(f"--tokens is for {HUB}NAME; any other model's encode gives its latent")
    dataset, changes = user_data.opened(data, **reading), Changes.of(set or ())
    folder = None if out is None else Path(out).expanduser()
    if dataset is not None:
        flags = {"world": world, "world_option": world_option, "rule": rule, "tasks": tasks}
        for name, own in (flags | {"fit_predictor": fit_predictor}).items():
            if own:
                raise ValueError(f"{flag(name)} is for an audit in a world; leave out it or --data")
        models = [*_opened(given, objective, device, tokens)]
        return audit_log(models, dataset, add, several(nuisances), changes, seed, folder)
    if given[1:] or add:
        raise ValueError(f"{'--add needs' if add else 'several models need'} a log, as --data")
    ((name, model),) = _opened(given, objective, device, tokens)
    origin = model.origin if isinstance(model, Agent) else {}
    place = world_of(origin, world, rule, world_option)
    subject = subject_of(name, model, place)
    planner = place.recipes.laptop.planner_of() if fit_predictor else subject.agent.planner
    changes |= Changes.of({} if tasks is None else {"tasks": tasks})
    settings = changes.apply(usual(planner, subject.agent.size))
    for fixed in () if fit_predictor else ("block", "memory"):
        if getattr(settings.planner, fixed) != getattr(planner, fixed):
            raise ValueError(f"planner.{fixed} is fixed by the model, unless with --fit-predictor")
    footprint.check_tests(settings.planner, settings.tasks, subject.agent.size, settings.scenes)
    asked, caveat = _further(several(nuisances), origin.get("patch", {}), settings, place)
    stock = {} if nuisances else _stock(place)
    settings.check_taken({"grey": {}} | asked | stock)
    further = {name: settings.turned(own) for name, own in stock.items() if name not in asked}
    further = {name: settings.turned(own) for name, own in asked.items()} | further
    about: dict[str, Any] = {}
    with at_rest(model, subject.agent.device):
        if folder:
            version = None if place.is_ours else place.version()
            folders.check(folder, about := folders.identity([subject], place.env, version))
        tell = partial(print, file=sys.stderr)
        rows = measuring.measure(
            subject, place, settings, seed, fit_predictor, tell, further, asked
        )
    section = verdict.section(rows, subject, place, settings, asked)
    section = replace(section, headline=f"{caveat} {section.headline}".strip())
    more = {"seed": seed, "settings": asdict(settings)}
    more["nuisances"] = [*map(recorded, further.values())]
    return results_of(rows, [Part("audit", section, f"Audit · seed {seed}")], folder, about, more)


def _opened(
    given: Sequence[Any], objective: user_objectives.Given | None, device: str, tokens: bool
) -> Iterator[tuple[str, Any]]:
    """Among several, `objective` is for those that do not open without it."""
    for each in given:
        try:
            name, model = opened(each, None if given[1:] else objective, device, tokens)
        except ValueError:
            if not (objective and given[1:]):
                raise
            name, model = opened(each, objective, device, tokens)
        check_sees_frames(name, model)
        yield name, model


def _stock(world: World) -> dict[str, Keywords]:
    """Those of the gauntlet's nuisances that are no patch, and that the world can show."""
    every = named([*gauntlet.RANKED[gauntlet.VERSION]])
    return {name: own for name, own in every.items() if not (name in PATCHES or world.why_not(own))}


def _further(
    asked: list[Choice], trained: Keywords, settings: AuditSettings, world: World
) -> tuple[dict[str, Keywords], str]:
    """The nuisances beside the patches: those asked for, and the one that it trained under.

    If that cannot be shown, a sentence says so.
    """
    chosen, name, caveat = named(asked), trained.get("nuisance", "grey"), ""
    if same := next((own for own in chosen if is_same(trained, own)), None):
        kept = {knob: trained[knob] for knob in KNOBS if knob in trained and knob != "pictures"}
        chosen[same] = {**chosen[same], **kept}
    elif is_complete(trained) and not world.why_not(trained):
        chosen[name] = trained
    else:
        caveat = (
            f"It was trained under {name}, which this audit lacks; give that as --nuisances, and "
            "any pictures as --set pictures=PATH."
        )
    if same and trained.get("pictures") and not settings.pictures:
        caveat = f"It was trained on the pictures {trained['pictures']}, and is shown ours here."
    chosen = {name: own for name, own in chosen.items() if name not in (*PATCHES, "gray")}
    for keywords in chosen.values():
        if refusal := world.why_not(keywords):
            raise ValueError(refusal)
    return chosen, caveat
