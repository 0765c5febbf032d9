import errno
import os
import signal
import time
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
import torch

from wm_agents.device import CPU
from wm_bench.cell import Cell
from wm_bench.cli import main
from wm_bench.experiments import EXPERIMENTS
from wm_bench.report.page import write_report
from wm_bench.runs import runner
from wm_bench.runs.jobs import Order
from wm_bench.runs.placement import Placement
from wm_bench.runs.pools.local import LocalPool
from wm_bench.runs.store import Store

MINE = Path(__file__).with_name("mine.py")
QUICK = ["run", "fingerprint", "--preset=smoke", "--workers=1", "--set", "shares=0", "side=1"]


def untimed(folder):
    lines = (folder / "results.csv").read_text().splitlines()
    return [line for line in lines if "train_seconds" not in line]


def run_alone(cells, store, draw=lambda: None):
    """On one worker, at the preset smoke."""
    experiments = {cell: EXPERIMENTS[cell.experiment] for cell in cells}
    orders = {cell: Order.of(own, own.presets["smoke"]) for cell, own in experiments.items()}
    return runner.Runner(store, LocalPool(1), Placement(CPU, CPU)).run(orders, draw)


def test_a_failing_cell_is_named_and_the_others_go_on(tmp_path, capsys):
    bad, good = (
        Cell("traps", "SpectralModes-v0", trap, "no-action", "reference", "", 0)
        for trap in ("trap-x", "trap-vae")
    )
    assert run_alone([bad, good], store := Store(tmp_path)) == [bad]
    assert list(store.rows()) == [good]
    assert "unknown preset 'trap-x'" in capsys.readouterr().err


@pytest.mark.parametrize("fault", [False, True])
def test_an_experiment_can_be_read_before_the_next_has_ended(fault, tmp_path, monkeypatch, capsys):
    pages = []

    def write(stores, find, path):
        write_report(stores, find, path)
        pages.append(path.read_text("utf-8"))
        if fault and len(pages) == 1:
            raise OSError("the page cannot be drawn")

    monkeypatch.setattr(runner, "INTERIM_SECONDS", 0)
    monkeypatch.setattr("wm_bench.api.run.write_report", write)
    flags = ["--preset=smoke", "--workers=1", "--objectives=jepa"]
    main(["run", "traps", "boundary", *flags, f"--out={tmp_path}"])
    assert ['id="traps"' in page for page in pages] == [True, True]
    assert ['id="boundary"' in page for page in pages] == [False, True]
    assert ['id="unfinished"' in page for page in pages] == [True, False]
    assert ("done so far: traps; see file:" in capsys.readouterr().err) != fault


def test_a_page_that_would_come_too_soon_is_put_off_and_not_dropped(tmp_path, monkeypatch):
    cells = [
        Cell(name, "SpectralModes-v0", condition, "no-action", "reference", "", seed)
        for name, condition, seeds in [("traps", "trap-vae", 1), ("modes", "task-a", 4)]
        for seed in range(seeds)
    ]
    store, drawn = Store(tmp_path), []
    # By this clock each cell takes 11 s, so the first page is due after the third.
    monkeypatch.setattr(runner, "time", SimpleNamespace(monotonic=lambda: 11 * len(store.rows())))
    run_alone(cells, store, lambda: drawn.append(len(store.rows())))
    assert drawn == [3]


def test_errors_and_deaths_are_recorded_until_the_cell_succeeds(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("wm_bench.runs.runner.TRIES", 2)
    (file := tmp_path / "mine.py").write_text(MINE.read_text())
    command = [*QUICK, f"--out={tmp_path}", "--objectives", f"{file}:Raises"]
    with pytest.raises(SystemExit, match="2 of 3 cells failed"):
        main([*command, f"{file}:Dies", "jepa"])
    assert capsys.readouterr().err.count("is tried again") == 1
    store = Store(tmp_path)
    assert [cell.objective for cell in store.rows()] == ["jepa"]
    assert {cell.objective: error for cell, error in store.failures().items()} == {
        "Raises": "RuntimeError: <b>no</b> luck",
        "Dies": "its process ended with the status -9",
    }
    assert "raise RuntimeError" in next((tmp_path / "failures").glob("*Raises*")).read_text()
    assert "&lt;b&gt;no&lt;/b&gt; luck" in (tmp_path / "report.html").read_text("utf-8")

    file.write_text(MINE.read_text().replace("raise RuntimeError(", "return super().loss(batch) #"))
    main(command)
    assert [cell.objective for cell in store.failures()] == ["Dies"]

    file.write_text(file.read_text() + "# Changed.")
    with pytest.raises(SystemExit):
        main(command)
    assert "another version of Raises" in capsys.readouterr().err


@pytest.mark.slow
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_leaves_no_worker_and_keeps_its_cells(stop, tmp_path, launch):
    run = launch("run", "traps", "--preset=smoke", "--seeds=99", "--workers=1", f"--out={tmp_path}")
    next(line for line in run.stderr if line.startswith("[1/"))
    workers = psutil.Process(run.pid).children(recursive=True)
    run.send_signal(stop)
    # The workers share the pipe, so it closes only when they have all gone.
    rest = run.communicate(timeout=60)[1]
    assert workers
    assert "Traceback" not in rest
    assert len(Store(tmp_path).rows()) >= 1


@pytest.mark.slow
def test_a_killed_training_goes_on_from_its_snapshot_to_the_same_rows(tmp_path, launch, capsys):
    command = [*QUICK, "--objectives=jepa", "--set=pairs.full.training.steps=600"]
    broken, whole = tmp_path / "broken", tmp_path / "whole"
    run = launch(*command, "--snapshot-seconds=0", f"--out={broken}")
    while not any(broken.glob("snapshots/[!.]*")):
        assert run.poll() is None
        time.sleep(0.01)
    run.kill()
    run.communicate(timeout=60)
    (stray := broken / "snapshots" / ".a.pt.123.partial").write_text("cut short")
    with pytest.raises(SystemExit):
        main([*command, "--set=pairs.losses.beta=2", f"--out={broken}"])
    assert "beta is 0.75 there and 2 here" in capsys.readouterr().err

    (snapshot,) = broken.glob("snapshots/[!.]*")
    torch.save(torch.load(snapshot) | {"seconds": 1000.0}, snapshot)
    for folder in (broken, whole):
        main([*command, f"--out={folder}"])
    assert untimed(broken) == untimed(whole)
    assert Store(broken).rows().mean("train_seconds") > 1000
    assert not any(stray.parent.iterdir())


def test_a_full_disk_stops_the_run_and_harms_nothing(tmp_path, monkeypatch, capsys):
    command, room = [*QUICK, "--objectives=vae", "--seeds=4", f"--out={tmp_path}"], iter(range(4))

    def fsync(descriptor):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patched, pytest.raises(SystemExit, match="2"):  # noqa: PT012
        patched.setattr(os, "fsync", fsync)
        main(command)
    assert "No space left on device, so this was not written" in capsys.readouterr().err
    assert not any(tmp_path.rglob("*.partial"))
    main(command)
    assert "1 of 4 cells are already done" in capsys.readouterr().err
    assert [cell.seed for cell in Store(tmp_path).rows()] == [0, 1, 2, 3]
