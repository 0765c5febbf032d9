"""`--log`: each training's curves, in TensorBoard or Weights & Biases, while it runs."""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any, Protocol

from wm_agents.files import naming
from wm_bench.cell import Cell
from wm_bench.runs.jobs import Point
from wm_bench.runs.stored_settings import as_json
from wm_envs import checks
from wm_envs.extras import require


class Live(Protocol):
    """A job is begun, gets values, and is ended. Several are open at once."""

    def begin(self, name: str, cell: Cell, settings: Any) -> None: ...

    def add(self, name: str, step: int, values: Mapping[str, float]) -> None: ...

    def end(self, name: str, metrics: Mapping[str, float] | None) -> None:
        """`metrics` are the cell's, or None if it failed or was stopped."""
        ...


class TensorBoard:
    """A folder of events for each cell."""

    def __init__(self, folder: Path) -> None:
        require("tensorboard", "log")
        self.writer = require("torch.utils.tensorboard", "log").SummaryWriter
        self.folder, self.open = folder / "tensorboard", dict[str, Any]()

    def begin(self, name: str, cell: Cell, settings: Any) -> None:
        with naming(self.folder / name, "was not written"):
            self.open[name] = self.writer(self.folder / name)

    def add(self, name: str, step: int, values: Mapping[str, float]) -> None:
        with naming(self.folder / name, "was not written"):
            for key, value in values.items():
                self.open[name].add_scalar(key, value, step)
            self.open[name].flush()

    def end(self, name: str, metrics: Mapping[str, float] | None) -> None:
        self.add(name, 0, {f"result/{key}": value for key, value in (metrics or {}).items()})
        self.open.pop(name).close()


class WeightsAndBiases:
    """A run for each cell, grouped by the folder's name. Its own variables say where they go."""

    def __init__(self, folder: Path) -> None:
        self.wandb, self.folder, self.open = require("wandb", "log"), folder, dict[str, Any]()
        settings = self.wandb.setup().settings
        self.project = settings.project or "wm-envs"
        if settings.mode not in ("offline", "dryrun", "disabled"):
            advice = "run `wandb login`, or set WANDB_MODE=offline"
            try:
                logged_in = self.wandb.login()
            except self.wandb.Error as error:
                raise ValueError(f"--log wandb cannot log in ({error}); {advice}") from None
            if not logged_in:
                raise ValueError(f"--log wandb is not logged in; {advice}")

    def begin(self, name: str, cell: Cell, settings: Any) -> None:
        self.open[name] = run = self.wandb.init(
            project=self.project,
            group=self.folder.resolve().name,
            name=name,
            dir=self.folder,
            config=asdict(cell) | {"settings": as_json(settings)},
            reinit="create_new",
            settings=self.wandb.Settings(quiet=True, console="off"),
        )
        # A cell may hold several trainings, and wandb's own steps cannot go back.
        run.define_metric("*", step_metric="step")

    def add(self, name: str, step: int, values: Mapping[str, float]) -> None:
        self.open[name].log({**values, "step": step})

    def end(self, name: str, metrics: Mapping[str, float] | None) -> None:
        run = self.open.pop(name)
        run.summary.update({f"result/{key}": value for key, value in (metrics or {}).items()})
        run.finish(exit_code=int(metrics is None))


class Watcher:
    """Begins a job at its first point, so that one which trains nothing leaves no empty run."""

    def __init__(self, live: Live | None) -> None:
        self.live, self.begun = live, set[str]()

    def add(self, name: str, cell: Cell, settings: Any, point: Point) -> None:
        assert self.live
        if name not in self.begun:
            self.live.begin(name, cell, settings)
            self.begun.add(name)
        self.live.add(name, point.step, point.values)

    def end(self, name: str, metrics: Mapping[str, float] | None) -> None:
        if self.live and name in self.begun:
            self.begun.remove(name)
            self.live.end(name, metrics)

    def close(self) -> None:
        for name in [*self.begun]:
            self.end(name, None)


def choose(name: str, folder: Path) -> Live:
    """It writes nothing until a job begins."""
    kinds: dict[str | None, Any] = {"tensorboard": TensorBoard, "wandb": WeightsAndBiases}
    return kinds[checks.choice("log", name, kinds)](folder)
