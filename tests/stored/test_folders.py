"""Folders that `run`, `audit` and `check-gpu` wrote stay whole. They need not go on training."""

import csv
import html
import re
import shutil
from pathlib import Path

import pytest

import wm_bench
from wm_bench.cli import main
from wm_bench.runs.store import Store

DATA = Path(__file__).parents[1] / "data"
RUNS = sorted(path.parent for path in (DATA / "runs-3").glob("*/cells"))
FILLERS = {"k", "matched", "tested", "tunings", "jepa", "data"}
"""Parts of a row's name that a page may leave out."""


def stored_rows(folder):
    return [*csv.DictReader((folder / "results.csv").read_text("utf-8").splitlines())]


def opened_rows(folder):
    """No command reads all rows without training, so this alone uses a name that is not public."""
    return [*csv.DictReader(Store(folder).rows().csv().decode().splitlines())]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("folder", RUNS, ids=lambda path: path.name)
def test_a_run_has_every_row_with_its_value(folder):
    stored = stored_rows(folder)
    opened = {tuple(row[column] for column in stored[0]) for row in opened_rows(folder)}
    assert {tuple(row.values()) for row in stored} - opened == set()


@pytest.mark.parametrize("folder", RUNS, ids=lambda path: path.name)
def test_a_runs_report_shows_each_experiment_with_its_conditions_and_variants(folder, tmp_path):
    before = contents(folder)
    main(["report", str(folder), "--out", str(tmp_path / "page.html")])
    assert contents(folder) == before
    page = (tmp_path / "page.html").read_text("utf-8")
    sections = dict(re.findall('<section id="(.*?)"(.*?)</section>', page, re.DOTALL))
    assert not {"unfinished", "failures"} & sections.keys()
    rows = stored_rows(folder)
    for experiment in {row["experiment"] for row in rows}:
        keys = [key for key in sections if key == experiment or key.startswith(f"{experiment}-")]
        assert len(keys) == 1, experiment
        text = html.unescape(re.sub("<[^>]*>", " ", sections[keys[0]])).lower()
        own = [row for row in rows if row["experiment"] == experiment]
        names = {row["variant"] for row in own}
        if len(conditions := {row["condition"] for row in own}) > 1:
            names |= conditions
        # A page may say "large, slow" for large-slow, or "the eraser" for erase.
        words = {*re.findall(r"[a-z]+|\d+(?:\.\d+)?", " ".join(names))} - FILLERS
        assert {word for word in words if word not in text} == set(), experiment


def test_a_random_door_under_a_patch_is_set_against_that_door_under_grey(tmp_path):
    main(["report", str(DATA / "runs-3/cures-rooms"), "--out", str(tmp_path / "page.html")])
    page = (tmp_path / "page.html").read_text("utf-8")
    assert "door-stable, against door-grey" in page


def test_a_stopped_run_is_said_to_have_no_rows_and_keeps_its_snapshot(tmp_path, capsys):
    folder = shutil.copytree(DATA / "runs-3" / "stopped", tmp_path / "run")
    before = contents(folder)
    with pytest.raises(SystemExit):
        main(["report", str(folder)])
    assert "no cell has finished" in capsys.readouterr().err
    assert contents(folder) == before


@pytest.mark.parametrize(
    ("name", "experiment", "world"),
    [
        ("runs-3/stopped", "stable-token", "reacher"),
        ("runs-3/gauntlet", "gauntlet", "reacher"),
        ("format-1/run", "modes", None),
        ("format-3/stopped", "fingerprint", None),
    ],
)
def test_an_earlier_part_takes_no_more_cells_and_loses_nothing(name, experiment, world, tmp_path):
    folder = shutil.copytree(DATA / name, tmp_path / "run")
    before = contents(folder)
    with pytest.raises(ValueError, match=r"from an earlier release.*use another --out"):
        wm_bench.run(experiment, world=world, preset="smoke", seeds=2, out=folder)
    assert contents(folder) == before


@pytest.mark.parametrize("name", ["audit-1", "audit-2"])
def test_an_audit_is_not_replaced_by_that_of_another_model(name, tmp_path):
    folder = shutil.copytree(DATA / name, tmp_path / "audit")
    before = contents(folder)
    # It has the name of the model that was audited.
    other = shutil.copy(
        DATA / "checkpoints-4" / "pooled.safetensors", tmp_path / "eraser-frames.safetensors"
    )
    with pytest.raises(FileExistsError, match="eraser-frames in NuisanceReacherGoal-v0"):
        wm_bench.audit(str(other), out=folder, tasks=0, device="cpu")
    assert contents(folder) == before


def test_a_check_of_a_gpu_is_not_replaced(tmp_path, capsys):
    folder = shutil.copytree(DATA / "check-gpu-1", tmp_path / "check")
    before = contents(folder)
    with pytest.raises(SystemExit):
        main(["check-gpu", "--device=cpu", f"--out={folder}"])
    assert "check-gpu.json" in capsys.readouterr().err
    assert contents(folder) == before
