"""A page shows users' names as they are, and says only what its rows know."""

import html
import re
import runpy
import shutil
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import matplotlib
import numpy as np
import pytest
import torch
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text

from wm_agents.objectives import Objective
from wm_bench.cell import Cell, Outcome, Worker
from wm_bench.experiments import EXPERIMENTS, experiment_of, fingerprint
from wm_bench.linear import plane
from wm_bench.report import boundaries, charts, films, lettering, plane_figures
from wm_bench.report.html import Part, write_page
from wm_bench.report.matrix import Matrix
from wm_bench.report.page import write_report
from wm_bench.report.section import LABELS, Picture, Section, Table
from wm_bench.runs.changes import Changes
from wm_bench.runs.manifest import Manifest
from wm_bench.runs.rows import Rows
from wm_bench.runs.store import Store

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
"""matplotlib only warns of a glyph that it lacks, and of a layout that it gives up."""

ROOT = Path(__file__).parents[2]
PUBLISH = runpy.run_path(str(ROOT / "benchmarks" / "scripts" / "publish.py"))
AS_THEY_ARE = [r"$\norm{z}$", "_hidden", "<b>&amp;"]
NUMBERED = ["損失", "重み", "W" * 150 + "1" + "W" * 150, "W" * 150 + "2" + "W" * 150, "a\n" * 9]
NAMES = AS_THEY_ARE + NUMBERED


def plane_rows(metrics, side=6, objective="Mine", seed=0):
    """`metrics` gives a system's from its predictability and size."""
    return Rows(
        {
            Cell("fingerprint", "", condition, objective, "full", "", seed): metrics(a, size)
            | {"predictability": a, "size": size}
            for condition, (a, size) in plane.grid(side).items()
        }
    )


def holding(share):
    return {"r2_mode_0": 1.0 - share, "r2_mode_1": 1.0 * share}


def solving(rate, objective="jepa", condition="grey", form="full"):
    cell = Cell("stable-token", "NuisancePushGoal-v0", condition, objective, form, "", 0)
    return Rows({cell: {"success": rate, "tasks": 200, "patch_share": 0.5}})


def drawn(figure):
    """Each text that is drawn, with its box."""
    found, draw = [], Text.draw

    def note(text, renderer):
        draw(text, renderer)
        if text.get_visible() and text.get_text():
            found.append((text.get_text(), text.get_window_extent(renderer)))

    with lettering.plain(), pytest.MonkeyPatch.context() as patched:
        patched.setattr(Text, "draw", note)
        FigureCanvasAgg(figure).draw()
    return found


def assert_legible(figure, texts):
    assert figure.get_figwidth() <= 1.3 * charts.PAGE_WIDTH
    whole = figure.bbox.padded(1)
    assert not [text for text, box in texts if whole.count_contains(box.corners()) < 4]
    pairs = combinations(texts, 2)
    assert not [(one, other) for (one, a), (other, b) in pairs if a.padded(-1).overlaps(b)]


FIGURES = {
    "bars": lambda: charts.bars({"": [charts.Bar(n, np.ones(1), "1") for n in NAMES]}, "cost"),
    "titles": lambda: charts.bars({n: [charts.Bar("a", np.ones(1), "1")] for n in NAMES}, "%"),
    "rows": lambda: charts.grid(NAMES, ["one"], np.ones((len(NAMES), 1))),
    "columns": lambda: charts.grid(["one"], NAMES * 3, np.ones((1, 3 * len(NAMES))), None, 1.15),
    "film": lambda: charts.film({name: [np.zeros((2, 2, 3))] for name in NAMES}, ["step 0"]),
    "curves": lambda: charts.lines({"": {n: charts.Curve([1], [1]) for n in NAMES}}, "x", "y"),
    "panels": lambda: charts.lines({n: {"a": charts.Curve([1], [1])} for n in NAMES}, "x", "y"),
    "series": lambda: Matrix({n: {"1": solving(1)} for n in NAMES}, ["1"], {}).curves("")[0].figure,
    "values": lambda: Matrix({"a": {NAMES[0]: solving(1)}}, NAMES, {}).curves("")[0].figure,
    "planes": lambda: (
        plane_figures.picture(
            "", dict.fromkeys(NAMES, plane_rows(lambda a, size: holding(a > 0.4), 2)), NAMES
        ).figure
    ),
}


@pytest.mark.parametrize("kind", FIGURES)
def test_every_name_is_drawn_as_it_is_or_numbered_and_nothing_overlaps(kind):
    texts = drawn(figure := FIGURES[kind]())
    assert_legible(figure, texts)
    assert {*AS_THEY_ARE} <= {text for text, _ in texts}
    assert [*figure.key.numbers] == NUMBERED
    for number in figure.key.numbers.values():
        assert any(text.endswith(f"[{number}]") for text, _ in texts)


def test_a_users_style_changes_no_figure():
    def picture():
        figure = charts.grid(["$x$"], ["y"], [[1]])
        return PUBLISH["files_of"](Picture("", figure, ""))["png"]

    with matplotlib.rc_context({"text.usetex": True, "font.size": 30, "savefig.facecolor": "k"}):
        styled = picture()
    assert styled == picture()


def test_a_run_with_odd_loss_terms_and_an_odd_folder_gets_its_page(tmp_path):
    push, folder = EXPERIMENTS["push"], tmp_path / "<i>\x1b\udcff"
    manifest = Manifest(Store(folder), new=True)
    manifest.admit(push, "laptop", Changes())
    manifest.write()
    losses = {name: [[1, 2.0], [2, 1.0]] for name in NAMES}
    outcome = Outcome({"success": 0.5, "tasks": 2}, details={"losses": losses})
    manifest.store.add(Cell("push", push.env, "grey", "_Mine", "full", "", 0), outcome, "cpu")
    other = Manifest(Store(tmp_path / "other"), new=True)
    other.admit(push, "laptop", Changes())
    other.write()
    write_report([manifest.store, other.store], experiment_of, tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "&lt;i&gt;\\x1b\\udcff" in page
    assert all(f"[{number}] {name}" in page for number, name in enumerate(NUMBERED, 1))


def test_no_text_of_a_page_becomes_markup_and_empty_columns_are_left_out(tmp_path):
    odd = '"><script>&amp;'
    table = Table("odd", [odd, "Empty"], [[odd, ""]], odd)
    picture = Picture("picture", charts.grid([f"{odd}損"], ["a"], [[1]]), odd)
    section = Section(odd, odd, odd, [table, picture, Table("none", ["No line"], [], "")])
    write_page([Part("key", section, odd)], tmp_path / "report.html", odd)
    page = (tmp_path / "report.html").read_text("utf-8")
    assert not re.search("<script|Empty|No line", page)
    # Title and heading, two in the summary, and three each in the section, table and picture.
    assert html.unescape(page).count(odd) == 13


def test_a_video_fits_the_page_and_tells_its_models_apart(tmp_path):
    store = Store(shutil.copytree(ROOT / "tests" / "data" / "format-3" / "run", tmp_path / "run"))
    rows = store.rows().where(condition="stable", variant="")
    world = EXPERIMENTS["stable-token"].world
    (video,) = films.plan_videos(dict.fromkeys(NUMBERED, rows), world)
    assert video.frames[0].shape[1] <= 900
    assert all(name in video.caption for name in NUMBERED)
    wide = films.SIDE + films.GAP
    titles = [video.frames[0][: films.TITLE, i * wide : (i + 1) * wide] for i in (0, 1)]
    assert (titles[0] != titles[1]).any()


@pytest.mark.parametrize("part", ["modes", "traps"])
def test_a_cost_stands_at_the_end_of_its_own_bar(part):
    """The full forms depart from the theory, so its marks are far from their bars."""
    rows = PUBLISH["read"]("full").where(part=part)
    blocks = EXPERIMENTS[part].section(rows).blocks
    (figure,) = (block.figure for block in blocks if getattr(block, "name", "") == "cost")
    assert_legible(figure, drawn(figure))
    for axes in figure.axes:
        for bar, number in zip(axes.patches, axes.texts, strict=True):
            assert float(number.get_text()) == pytest.approx(bar.get_width(), abs=0.005)
            box, own = number.get_window_extent(), bar.get_window_extent()
            assert 0 < box.x0 - own.x1 < box.width + 0.2 * figure.dpi
            assert own.y0 < box.y0 < box.y1 < own.y1
            assert box.x1 < axes.bbox.x1 + 0.05 * figure.dpi


def test_the_full_forms_alone_get_a_whole_sentence():
    assert "9 of 21 kept exactly the modes" in PUBLISH["section"]("full", "modes").headline


@pytest.mark.parametrize(("rate", "warned"), [(0.15, True), (0.9, False)])
def test_a_model_at_the_floor_says_little_about_the_patch(rate, warned):
    experiment = EXPERIMENTS["stable-token"]
    cells = solving(rate).metrics | solving(0.12, "random", form="reference").metrics
    headline = experiment.section(Rows(cells, settings=experiment.presets["laptop"])).headline
    assert ("JEPA is not clearly above the floor" in headline) == warned


def test_the_published_fingerprints_keep_their_verdicts():
    headline = PUBLISH["section"]("fingerprint", "fingerprint").headline
    assert headline == "Contrastive is nearest to the line of JEPA (100%)."
    rows = PUBLISH["read"]("boundary").having("size")
    assert len(rows.objectives()) == 5
    for name in rows.objectives():
        said = boundaries.verdict("It", rows.where(objective=name)).sentence
        assert said.startswith(f"It is nearest to the line of {LABELS[name]} (")


COIN = np.random.default_rng(0)


@pytest.mark.parametrize(
    ("metrics", "side", "reason"),
    [
        (lambda a, size: holding(np.nan), 6, "not a finite number in 36 of 36"),
        (lambda a, size: {"r2_mode_0": 0.0, "r2_mode_1": 0.01 * size}, 6, "neither mode"),
        (lambda a, size: holding(size / (size + 1.2)), 6, "blend"),
        (lambda a, size: holding(COIN.random() < 0.5), 6, "scattered"),
        (lambda a, size: holding(False), 6, "the reference mode in 100%"),
        (lambda a, size: holding(a > 0.4), 2, "needs 25 systems, and it has 4"),
    ],
)
def test_outcomes_that_show_no_boundary_get_no_verdict(metrics, side, reason):
    section = fingerprint.section(plane_rows(metrics, side))
    assert section.headline.startswith("Mine: no verdict, as ")
    assert reason in section.headline
    picture, table = section.blocks
    (axes,) = picture.figure.axes
    assert axes.get_title() == "Mine\nno verdict"
    assert "measured" not in axes.get_legend_handles_labels()[1]
    assert table.body[0][2:7] == ["–"] * 5


def test_a_clean_boundary_that_is_none_of_ours_is_called_so():
    said = fingerprint.section(plane_rows(lambda a, size: holding(a < 0.5))).headline
    assert said.startswith("Mine has a boundary of its own")


def test_seeds_that_contradict_each_other_get_no_verdict():
    one = plane_rows(lambda a, size: holding(a > 0.4))
    other = plane_rows(lambda a, size: holding(a < 0.4), seed=1)
    assert "scattered" in fingerprint.section(Rows(one.metrics | other.metrics)).headline


def test_cells_of_an_unfinished_plane_keep_their_size_and_the_missing_have_no_border():
    rows = plane_rows(lambda a, size: holding(True), 10)
    later = rows.select(lambda cell: rows.metrics[cell]["predictability"] > 0.5)
    (axes,) = plane_figures.picture("", {"Mine": later}, ["Mine"]).figure.axes
    assert axes.collections[0].get_array().count() == 50
    assert axes.collections[0].get_array().size == 100
    assert not len(axes.lines[-1].get_xdata())


def test_a_model_that_kept_no_mode_does_not_agree_with_the_theory():
    faint = {"r2_mode_0": 0.02, "r2_mode_1": 0.01, "predicted_mode_1": 0, "margin": 1}
    rows = plane_rows(lambda a, size: faint | (holding(False) if a < 0.5 else {}), 2, "vae")
    assert "2 of 4 (50.0%) of all" in EXPERIMENTS["boundary"].section(rows).headline


def test_a_mode_counts_as_kept_from_a_horizon_only_if_it_stays_kept():
    cells = {
        Cell("horizon", "", f"horizon-{steps}", "vae", "linear", "", 0): holding(steps != 2)
        for steps in (1, 2, 3, 4)
    }
    known = {
        cell: own | {"predicted_mode_0": 0, "predicted_mode_1": 1} for cell, own in cells.items()
    }
    assert "VAE from 3 steps" in EXPERIMENTS["horizon"].section(Rows(known)).headline


class Constant(Objective):
    def loss(self, batch):
        return {"one": 1 + 0 * self.embed(batch.observations).sum()}


class Detached(Objective):
    def loss(self, batch):
        latents = self.embed(batch.observations).detach()
        return {"error": self.decoding_error(latents, batch.observations)}


class Collapses(Objective):
    decodes = False

    def loss(self, batch):
        return {"size": self.embed(batch.observations).square().mean()}


@pytest.mark.parametrize(
    ("kind", "steps", "reason"),
    [
        (Constant, 10, "left its encoder as it was"),
        (Detached, 10, "left its encoder as it was"),
        (Collapses, 250, "collapsed to a constant"),
        (None, 15, "It may need more steps"),
    ],
)
def test_a_model_that_learned_nothing_is_told_why(kind, steps, reason):
    usual = fingerprint.EXPERIMENT.presets["laptop"]
    full = replace(usual.pairs.full, training=replace(usual.pairs.full.training, steps=steps))
    settings = replace(usual, pairs=replace(usual.pairs, training_episodes=20, full=full))
    name, form = (kind.__name__, "full") if kind else ("vae", "simplified")
    cell = Cell("fingerprint", "", "a0.5500-p1.8000", name, form, "", 0)
    outcome = fingerprint.run(cell, settings, Worker(torch.device("cpu"), own=kind))
    said = boundaries.verdict(name, Rows({cell: outcome.metrics})).sentence
    assert "no verdict" in said
    assert reason in said
