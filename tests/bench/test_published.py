"""The docs' figures come from the committed rows."""

import re
import runpy
import shutil
from pathlib import Path

import pytest
from PIL import Image

from wm_bench.experiments.gauntlet import CONDITIONS
from wm_bench.report.section import LABELS
from wm_bench.runs.store import Store

ROOT = Path(__file__).parents[2]
PUBLISH = runpy.run_path(str(ROOT / "benchmarks" / "scripts" / "publish.py"))
SCENES = {
    f"{n}.png" for n in ("circles", "modes", "nuisances", "push", "push-goal", "reacher", "rooms")
}
"""These show an env, and no result."""


def test_every_figure_of_the_docs_is_redrawn_from_rows(tmp_path):
    PUBLISH["draw"](tmp_path)
    pages = [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]
    shown = {
        name for page in pages for name in re.findall(r"images/(.+?)\)", page.read_text("utf-8"))
    }
    assert {path.name for path in tmp_path.iterdir()} == shown - SCENES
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
    """For each agent, its label and its success under each condition, as the docs have them."""
    lines = {}
    for objective, variant in sorted({(cell.objective, cell.variant) for cell in rows}):
        own = rows.where(objective=objective, variant=variant)
        rates = [100 * own.where(condition=name).mean("success") for name in conditions]
        label = f"`{variant}`" if variant else LABELS[objective]
        lines[objective, variant] = " | ".join(["", label, *(f"{rate:.1f}" for rate in rates), ""])
    return lines


@pytest.mark.parametrize(
    ("name", "env", "page", "conditions"),
    [
        ("gauntlet-reacher", "Reacher", "gauntlet", CONDITIONS),
        ("gauntlet-others", "Rooms", "gauntlet", CONDITIONS),
        ("gauntlet-others", "Push", "gauntlet", CONDITIONS),
        ("remedies-door", "Rooms", "remedies", ["grey", "stable"]),
        ("remedies-push", "Push", "remedies", ["grey", "stable"]),
    ],
)
def test_the_docs_tables_are_the_rows(name, env, page, conditions):
    rows = PUBLISH["read"](name).select(lambda cell: cell.env.startswith(f"Nuisance{env}Goal"))
    assert rows
    for (_, variant), line in table_lines(rows, conditions).items():
        text = (ROOT / "docs" / f"{'remedies' if variant else page}.md").read_text("utf-8")
        assert line.strip() in text


def test_the_table_of_others_envs_is_the_rows():
    rows = PUBLISH["read"]("stable-token-gym").where(variant="")
    text = (ROOT / "docs" / "results.md").read_text("utf-8")
    cells = [("jepa", name) for name in ("grey", "stable", "unpredictable")]
    for env in {cell.env for cell in rows}:
        (line,) = re.findall(rf"^\| `{env.split()[0]}` (.*)", text, re.MULTILINE)
        rates = [
            round(100 * rows.where(env=env, objective=name, condition=law).mean("success"))
            for name, law in [*cells, ("random", "grey"), ("held-random", "grey")]
        ]
        assert [*map(int, re.findall(r"[|,] (\d+)", line))][:5] == rates
