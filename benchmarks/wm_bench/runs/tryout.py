"""Settings that a user changed are tried in brief, so that they are refused before any cell."""

from collections import deque
from collections.abc import Mapping
from dataclasses import fields, is_dataclass, replace
from itertools import takewhile
from typing import Any

from wm_agents.trainer import TrainSettings
from wm_bench.cell import Cell
from wm_bench.runs.jobs import Failed, Job, Order
from wm_bench.runs.request import RunRequest
from wm_bench.runs.runner import Runner

AMOUNTS = ("episodes", "tasks", "scenes", "frames", "restarts", "iterations", "_steps")
"""How the names end of the settings that only say how much is done."""


def try_settings(request: RunRequest, orders: Mapping[Cell, Order], runner: Runner) -> None:
    """Tries each kind of agent, and each swept value, unless a cell has shown it to work.

    A brief cell that fails is tried again with the true amounts, and only then refused. A user's
    objective is refused only if ours fails too. Its own faults are for its cells to show.
    """
    experiments = {own.part: own for own in request.experiments}
    seen = {kind for cell in orders if runner.store.has(cell) for kind in _kinds(cell)}
    for cell, order in orders.items():
        experiment, kinds = experiments[cell.part], _kinds(cell)
        if kinds <= seen or cell.objective in experiment.floors:
            continue
        seen |= kinds
        smoke, usual = experiment.presets["smoke"], experiment.presets[request.preset]
        own, brief = request.owns.get(cell.objective), _brief(order.settings, smoke)
        is_changed = own and own.is_ours and (order.stamp.get("own_settings") or cell.swept)
        if brief == _brief(usual, smoke) and not is_changed:
            continue
        tries = [(cell, replace(order, settings=brief)), (cell, order)]
        if own and not own.is_ours:
            name = request.tuning_of(cell.objective)
            ours = replace(cell, objective=name, form=experiment.form_of(name, order.settings))
            tries = [(ours, replace(each, objective=None)) for _, each in tries] + tries[1:]
        faults = [*takewhile(bool, (_fault(*each, runner) for each in tries))]
        if len(faults) == len(tries):
            given = " ".join([*request.changes.words(), cell.swept]).strip()
            raise ValueError(f"{cell.experiment} cannot run with {given}: {faults[1]}")


def _kinds(cell: Cell) -> set[tuple[Cell, str]]:
    return {(cell.unswept.kind, word) for word in ["", *cell.swept.split()]}


def _brief(settings: Any, smoke: Any) -> Any:
    """With no amount above that of `smoke`."""
    if isinstance(settings, dict):
        return {name: _brief(own, smoke[name]) for name, own in settings.items()}
    changes, training = {}, isinstance(settings, TrainSettings)
    for field in fields(settings):
        own, least = getattr(settings, field.name), getattr(smoke, field.name)
        if is_dataclass(own) or field.name == "tunings":
            changes[field.name] = _brief(own, least)
        elif field.name.endswith(AMOUNTS) or (training and field.name in ("steps", "compile")):
            changes[field.name] = min(own, least)
    return replace(settings, **changes)


def _fault(cell: Cell, order: Order, runner: Runner) -> str | None:
    """A training that diverges may do so for its seed, or for being cut short."""
    job = Job(cell.name, [cell], order, runner.placement.of(cell), purpose="tryout")
    *_, (_, event) = runner.events(deque([job]))
    if isinstance(event, Failed) and not event.lost and "FloatingPointError" not in event.error:
        return event.error.removeprefix("ValueError: ")
    return None
