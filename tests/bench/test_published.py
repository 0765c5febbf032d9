"""The docs' figures come from the committed rows."""

import re
import runpy
import shutil
from pathlib import Path

import pandas as pd
import pytest
from PIL import Image

from wm_bench.experiments.gauntlet import RANKED
from wm_bench.report.section import LABELS
from wm_bench.runs.store import Store

ROOT = Path(__file__).parents[2]
PUBLISH = runpy.run_path(str(ROOT / "benchmarks" / "scripts" / "publish.py"))
SCENES = {"nuisances.png", "reacher.png", "g1-map.jpg"}
"""These show an env and no result, or the frames of a log that is not in the repository."""


def results(page):
    return (ROOT / "docs" / "results" / f"{page}.md").read_text("utf-8")


def test_every_figure_of_the_docs_is_redrawn_from_rows(tmp_path):
    PUBLISH["draw"](tmp_path)
    pages = [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]
    shown = {
        name for page in pages for name in re.findall(r"images/(.+?)\)", page.read_text("utf-8"))
    }
    assert {path.name for path in tmp_path.iterdir()} == shown - SCENES
    assert {path.name for path in PUBLISH["IMAGES"].iterdir()} == shown
    with Image.open(tmp_path / "stable-token-plans.gif") as video:
        assert video.n_frames > 5


def test_published_rows_are_the_runs_own(tmp_path, monkeypatch):
    store = Store(shutil.copytree(ROOT / "tests" / "data" / "format-3" / "run", tmp_path / "run"))
    store.write_csv()
    monkeypatch.setitem(PUBLISH["copy"].__globals__, "RESULTS", tmp_path)
    PUBLISH["copy"]("mine", store)
    rows, published = store.rows(), PUBLISH["read"]("mine")
    assert published.metrics == rows.metrics
    (cell,) = rows.where(condition="stable", variant="")
    assert published.details[cell]["plans"] == rows.details[cell]["plans"]


def table_lines(rows, conditions):
    """For each agent that has all the conditions, its label and its success under each."""
    for objective, variant in sorted({(cell.objective, cell.variant) for cell in rows}):
        own = rows.where(objective=objective, variant=variant)
        if {cell.condition for cell in own} >= {*conditions}:
            rates = [100 * own.where(condition=name).mean("success") for name in conditions]
            label = f"`{variant}`" if variant else LABELS[objective]
            yield " | ".join(["", label, *(f"{rate:.1f}" for rate in rates), ""]).strip()


CONDITIONS = ("grey", *RANKED[2])
JOINED = ("light+floor+paint", "light+video+twin")
PATCHES = ("grey", "stable", "unpredictable")
STRENGTHS = ("0.02", "0.05", "0.1", "0.3", "1")


@pytest.mark.parametrize(
    ("name", "env", "page", "conditions"),
    [
        ("gauntlet-reacher", "Reacher", "gauntlet", CONDITIONS),
        ("own-trainer", "Reacher", "gauntlet", CONDITIONS),
        ("dinowm-large", "Reacher", "gauntlet", ["grey", "faint-light"]),
        ("gauntlet-others", "Rooms", "gauntlet", CONDITIONS),
        ("gauntlet-others", "Push", "gauntlet", CONDITIONS),
        ("light", "Reacher", "light-and-patch", ["grey", *(f"light@{own}" for own in STRENGTHS)]),
        ("light", "Reacher", "light-and-patch", [f"flicker@{own}" for own in STRENGTHS]),
        ("remedies-arm", "Reacher", "gauntlet", ["large-slow", *JOINED]),
        ("remedies-door", "Rooms", "gauntlet", ["grey", "light"]),
        ("remedies-push", "Push", "gauntlet", ["grey", "light", "floor", "video"]),
    ],
)
def test_the_docs_tables_are_the_rows(name, env, page, conditions):
    rows = PUBLISH["read"](name).select(lambda cell: cell.env.startswith(f"Nuisance{env}Goal"))
    text = results(page)
    assert len(lines := [*table_lines(rows, conditions)]) >= 2
    assert [line for line in lines if line not in text] == []


@pytest.mark.parametrize("name", ["reacher", "rooms", "push"])
def test_the_table_of_the_patch_is_the_rows(name):
    rows = PUBLISH["read"](f"stable-token-{name}").where(objective="jepa")
    text = re.sub(r"\*\*| \([\d.]+ to [\d.]+\)", "", results("light-and-patch"))
    for variant in {cell.variant for cell in rows if "tested" not in cell.variant}:
        own = rows.where(variant=variant)
        rates = [own.where(condition=law).mean("success") for law in PATCHES]
        assert " | ".join(f"{100 * rate:.1f}" for rate in rates) in text


def test_the_table_of_others_envs_is_the_rows():
    rows = PUBLISH["read"]("stable-token-gym").where(variant="")
    text = results("light-and-patch")
    cells = [("jepa", name) for name in PATCHES]
    for env in {cell.env for cell in rows}:
        (line,) = re.findall(rf"^\| `{env.split()[0]}` (.*)", text, re.MULTILINE)
        rates = [
            round(100 * rows.where(env=env, objective=name, condition=law).mean("success"))
            for name, law in [*cells, ("random", "grey"), ("held-random", "grey")]
        ]
        assert [*map(int, re.findall(r"[|,] (\d+)", line))][:5] == rates


def test_the_tables_of_the_audits_trust_are_the_rows():
    script = runpy.run_path(str(ROOT / "benchmarks" / "scripts" / "trust_audit.py"))
    text = results("audits")
    lines = [line for line in script["tables"](script["read"]()) if not line.startswith("| `")]
    assert len(lines) > 15  # All but those of the maps, which the page sums up in words.
    assert [line for line in lines if line not in text] == []


@pytest.mark.parametrize(("name", "models"), [("g1", 4), ("g1-lit", 4), ("g1-erase", 1)])
def test_the_table_of_the_real_robot_is_the_rows(name, models):
    rows = pd.read_csv(PUBLISH["path_of"](name)).query("variant.isna()")
    text = results("audits")
    assert rows.objective.nunique() == models
    for _, own in rows.groupby("objective"):
        scores = own.set_index("metric").value
        joints = scores.filter(regex="^r2_").median()
        cells = [*scores[["action_r2", "episode_share"]], joints, *scores["nuisance_share"]]
        assert " | ".join(f"{cell:z.2f}".replace("-", "−") for cell in cells) in text
