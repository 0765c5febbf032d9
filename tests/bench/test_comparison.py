"""`wm-bench report A B`"""

import csv
import html
import json
import os
import re
import shutil
import subprocess

import numpy as np
import pytest

from wm_bench import stats
from wm_bench.cell import Cell, Outcome
from wm_bench.cli import main
from wm_bench.experiments import EXPERIMENTS
from wm_bench.runs.changes import Changes
from wm_bench.runs.manifest import Manifest
from wm_bench.runs.store import Store

NAMES = ["=SUM(1,2)", "<img src=x onerror=document.title='run'>"]
PUSH = EXPERIMENTS["push"]


def begun(folder, preset, changes=(), **digests):
    manifest = Manifest(Store(folder), new=True)
    manifest.admit(PUSH, preset, Changes.of(changes), ["jepa"])
    manifest.pin(PUSH, digests)
    manifest.write()
    return manifest.store


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    """Seeds and tasks differ widely, but the second run solves 20 more tasks of each seed."""
    folder = tmp_path_factory.mktemp("compared")
    for name, gain, seeds in zip(NAMES, (0, 20), (range(5), range(1, 7)), strict=True):
        store = begun(folder / name, "laptop" if gain else "demo")
        for seed in seeds:
            solved = (np.arange(200) < 25 * seed + gain).astype(int)
            outcome = Outcome({"success": solved.mean(), "tasks": 200}, solved.tolist())
            store.add(Cell("push", PUSH.env, "grey", "Mine", "full", "", seed), outcome, "cpu")
    with pytest.MonkeyPatch.context() as patched:
        patched.chdir(folder)
        main(["report", *NAMES])
    return folder / "report.html"


def test_the_difference_is_paired_and_names_stay_text_in_the_csv(page):
    with (page.parent / "figures" / "comparison.csv").open() as file:
        (row,) = csv.DictReader(file)
    assert (row["before_run"], row["after_run"]) == (f"'{NAMES[0]}", NAMES[1])
    assert (row["metric"], row["seeds"]) == ("success", "4")
    # The tasks alone give 0.1 ± 1.96 √(0.1 × 0.9 / 800).
    found = [float(row[name]) for name in ("difference", "low", "high")]
    assert found == pytest.approx([0.1, 0.079, 0.121], abs=0.003)
    assert "training.steps is 8000 before and 18000 after" in page.read_text("utf-8")


def test_the_bootstrap_covers_the_true_difference_as_often_as_it_says():
    generator = np.random.default_rng(0)
    intervals = [stats.paired_bootstrap(generator.normal(1, 3, (40, 1))) for _ in range(400)]
    assert 0.9 < np.mean([low < 1 < high for low, high in intervals]) < 0.98


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on the PATH")
def test_a_browser_shows_every_picture_and_runs_no_name(page, tmp_path):
    look = """<script>onload = () => document.body.dataset.found = JSON.stringify({
        title: document.title,
        widths: [...document.images].map(image => image.naturalWidth),
        headers: [...document.querySelectorAll("th")].map(cell => cell.innerText),
        broken: [...document.querySelectorAll("a[href^='#']")].filter(
            link => !document.querySelector(link.hash)).length,
        overflow: document.documentElement.scrollWidth > innerWidth,
    })</script>"""
    (copy := tmp_path / "page.html").write_bytes(page.read_bytes() + look.encode())
    flags = ["--headless", "--disable-gpu", "--no-first-run", "--disable-background-networking"]
    flags += [
        "--disable-component-update",
        "--disable-sync",
        "--host-resolver-rules=MAP * ~NOTFOUND",
    ]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags.append("--no-sandbox")
    command = ["chromium", *flags, f"--user-data-dir={tmp_path}", "--dump-dom", copy.as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout
    found = json.loads(html.unescape(re.search('data-found="(.*?)"', dom)[1]))
    assert found["title"] == "What each world model kept"
    assert [width > 400 for width in found["widths"]] == [True] * 4
    assert found["headers"][3:5] == NAMES
    assert not found["broken"]
    assert not found["overflow"]


def test_newer_settings_and_changed_files_count_as_differences(tmp_path):
    runs = {"old": {}, "new": {"planner.method": "mppi"}}
    for name, changes in runs.items():
        store = begun(tmp_path / name, "laptop", changes, Mine=name)
        cell = Cell("push", PUSH.env, "grey", "Mine", "full", "", 0)
        store.add(cell, Outcome({"success": 0.5, "tasks": 2}), "cpu")
    old = tmp_path / "old" / "run.json"
    old.write_text(old.read_text().replace('"method": "cem",', ""))
    (mine := tmp_path / "figures" / "comparison.csv").parent.mkdir()
    mine.write_text("mine")
    command = ["report", *(str(tmp_path / name) for name in runs), f"--out={tmp_path}/report.html"]
    with pytest.raises(SystemExit):
        main(command)
    assert mine.read_text() == "mine"
    mine.unlink()
    main(command)
    assert (
        "Mine's file is old before and new after; planner.method is cem before and mppi after."
        in html.unescape((tmp_path / "report.html").read_text("utf-8"))
    )


def test_the_interval_of_many_seeds_is_the_bootstraps(monkeypatch):
    rates, tasks = np.random.default_rng(0).uniform(0.6, 0.9, 100), np.full(100, 50)
    normal = stats.success_interval(rates, tasks)
    monkeypatch.setattr(stats, "MANY_SEEDS", 101)
    assert normal == pytest.approx(stats.success_interval(rates, tasks), abs=1e-3)
