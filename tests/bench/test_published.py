"""The docs' figures come from the committed rows."""

import re
import runpy
import shutil
from pathlib import Path

from PIL import Image

from wm_bench.runs.store import Store

ROOT = Path(__file__).parents[2]
PUBLISH = runpy.run_path(str(ROOT / "benchmarks" / "publish.py"))
SCENES = {"circles.png", "modes.png", "push.png", "push-goal.png", "reacher.png", "rooms.png"}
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
