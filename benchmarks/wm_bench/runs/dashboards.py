"""`--log`: each training's curves, in TensorBoard or Weights & Biases, while it runs."""

from collections.abc import Callable, Mapping
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from wm_agents.files import naming
from wm_bench.runs.jobs import CurvePoint, Done, Failed, Job
from wm_bench.runs.stored_settings import as_json
from wm_envs import checks
from wm_envs.extras import require

Values = Mapping[str, float]


class TensorBoardRun:
    """A folder of events for one job."""

    def __init__(self, writer: Any, folder: Path, name: str, config: dict[str, Any]) -> None:
        self.folder = folder / "tensorboard" / name
        with naming(self.folder, "was not written"):
            self.writer = writer(self.folder)

    def add(self, step: int, values: Values) -> None:
        with naming(self.folder, "was not written"):
            for key, value in values.items():
                self.writer.add_scalar(key, value, step)
            self.writer.flush()

    def end(self, results: Values) -> None:
        self.add(0, results)
        self.writer.close()


class WandbRun:
    """Of one job, grouped by the folder's name. The variables of wandb say where it goes."""

    def __init__(self, wandb: Any, folder: Path, name: str, config: dict[str, Any]) -> None:
        self.run = wandb.init(
            project=wandb.setup().settings.project or "wm-envs",
            group=folder.resolve().name,
            name=name,
            dir=folder,
            config=config,
            reinit="create_new",
            settings=wandb.Settings(quiet=True, console="off"),
        )
        # A cell may hold several trainings, and wandb's own steps cannot go back.
        self.run.define_metric("*", step_metric="step")

    def add(self, step: int, values: Values) -> None:
        self.run.log({**values, "step": step})

    def end(self, results: Values) -> None:
        self.run.summary.update(results)
        self.run.finish(exit_code=0 if results else 1)


Dashboard = Callable[[str, dict[str, Any]], TensorBoardRun | WandbRun]
"""Begins a job's curves, given its name and its settings."""


def choose(name: str, folder: Path) -> Dashboard:
    """It writes nothing until a job begins."""
    if checks.choice("log", name, ("tensorboard", "wandb")) == "tensorboard":
        require("tensorboard", "log")
        writer = require("torch.utils.tensorboard", "log").SummaryWriter
        return partial(TensorBoardRun, writer, folder)
    wandb = require("wandb", "log")
    if wandb.setup().settings.mode not in ("offline", "dryrun", "disabled"):
        advice = "run `wandb login`, or set WANDB_MODE=offline"
        try:
            logged_in = wandb.login()
        except wandb.Error as error:
            raise ValueError(f"--log wandb cannot log in ({error}); {advice}") from None
        if not logged_in:
            raise ValueError(f"--log wandb is not logged in; {advice}")
    return partial(WandbRun, wandb, folder)


class Watcher:
    """Begins a job at its first point, so that one which trains nothing leaves no empty run."""

    def __init__(self, board: Dashboard | None) -> None:
        self.board, self.open = board, dict[str, TensorBoardRun | WandbRun]()

    def add(self, job: Job, point: CurvePoint) -> None:
        assert self.board
        if job.name not in self.open:
            config = asdict(job.cells[0]) | {"settings": as_json(job.order.settings)}
            self.open[job.name] = self.board(job.name, config)
        self.open[job.name].add(point.step, point.values)

    def end(self, name: str, event: Done | Failed | None = None) -> None:
        """A job that failed or was stopped has no metrics."""
        if run := self.open.pop(name, None):
            metrics = event.outcomes[0].metrics if isinstance(event, Done) else {}
            run.end({f"result/{key}": value for key, value in metrics.items()})

    def close(self) -> None:
        for name in [*self.open]:
            self.end(name)
