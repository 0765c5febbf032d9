"""`wm_bench.audit`"""

import sys
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import Any

import pandas as pd

from wm_agents.agent import Agent
from wm_agents.files import write_whole
from wm_agents.resting import at_rest
from wm_bench.api.arguments import as_table, several
from wm_bench.audits import folder as folders
from wm_bench.audits import measuring, verdict
from wm_bench.audits.settings import AuditSettings, usual
from wm_bench.audits.subject import check_sees_frames, opened, subject_of
from wm_bench.cell import MAX_SEED
from wm_bench.given import user_objectives
from wm_bench.given.signals import guarded
from wm_bench.pixels import footprint
from wm_bench.pixels.nuisances import Keywords, is_same, named, recorded
from wm_bench.pixels.tasks import World
from wm_bench.report.html import Part, write_page
from wm_bench.runs.changes import Assignments, Changes
from wm_bench.worlds.saved import world_of
from wm_bench.worlds.user_worlds import Given, Options
from wm_envs import checks
from wm_envs.nuisance import KNOBS, PATCHES, is_complete
from wm_envs.nuisance.lookup import Choice


@guarded()
def audit(
    model: Any,
    *,
    out: Path | str | None = None,
    world: Given | None = None,
    world_option: Options | None = None,
    objective: user_objectives.Given | None = None,
    fit_predictor: bool = False,
    tasks: int | None = None,
    seed: int = 0,
    rule: Callable[[Any, Any], bool] | str | None = None,
    device: str = "auto",
    set: Assignments | None = None,
    nuisances: Choice | Sequence[Choice] = None,
) -> pd.DataFrame:
    """Measure what a trained model's encoder looks at, and return the rows of results.csv.

    The arguments are the flags of `wm-bench audit`, but `out` may be left out. `model` may also be
    an agent, or any object with `encode`, from uint8 frames (n, size, size, 3) to latents (n, k).
    Such an object stays on its device, and is left as it was. The result's `attrs` hold the
    `verdict`, and the path of the `report`.
    """
    checks.integer("--seed", seed, 0, MAX_SEED)
    name, model = opened(model, objective, device)
    check_sees_frames(name, model)
    origin = model.origin if isinstance(model, Agent) else {}
    place = world_of(origin, world, rule, world_option)
    subject = subject_of(name, model, place)
    planner = place.recipes.laptop.planner_of() if fit_predictor else subject.agent.planner
    changes = Changes.of(set or ()) | Changes.of({} if tasks is None else {"tasks": tasks})
    settings = changes.apply(usual(planner, subject.agent.size))
    for fixed in () if fit_predictor else ("block", "memory"):
        if getattr(settings.planner, fixed) != getattr(planner, fixed):
            raise ValueError(f"planner.{fixed} is fixed by the model, unless with --fit-predictor")
    footprint.check_tests(settings.planner, settings.tasks, subject.agent.size, settings.scenes)
    further, caveat = _further(several(nuisances), origin.get("patch", {}), settings, place)
    folder = None if out is None else Path(out).expanduser()
    with at_rest(model, subject.agent.device):
        if folder:
            folders.check(folder, about := folders.identity(model, subject, place))
        tell = partial(print, file=sys.stderr)
        rows = measuring.measure(subject, place, settings, seed, fit_predictor, tell, further)
    section, contents = verdict.section(rows, subject, place, settings), rows.csv()
    section = replace(section, headline=f"{caveat} {section.headline}".strip())
    results = as_table(BytesIO(contents))
    results.attrs["verdict"] = section.headline
    if folder:
        more = {"seed": seed, "settings": asdict(settings), "verdict": section.headline}
        more["nuisances"] = [*map(recorded, further.values())]
        folders.claim(folder, about, more)
        write_whole(folder / "results.csv", contents)
        part = Part("audit", section, f"Audit · seed {seed}")
        write_page([part], folder / "report.html", "What does this encoder look at?")
        results.attrs["report"] = folder / "report.html"
    return results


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
    settings.check_taken({"grey": {}} | chosen)
    for keywords in chosen.values():
        if refusal := world.why_not(keywords):
            raise ValueError(refusal)
    return {name: settings.turned(keywords) for name, keywords in chosen.items()}, caveat
