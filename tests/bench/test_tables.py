"""What a paper takes from a page: its tables as CSV and LaTeX, its fonts, and its versions."""

import csv
import os
import re
import runpy
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest

import wm_bench
from wm_bench import stats
from wm_bench.cell import Cell, Outcome
from wm_bench.cli import main
from wm_bench.experiments import EXPERIMENTS, gauntlet, stable_token
from wm_bench.report import charts, html, own_files, tex_text
from wm_bench.report.entries import estimate, number
from wm_bench.report.html import Part, write_page
from wm_bench.report.section import Picture, Section, Table
from wm_bench.report.swept import section_of
from wm_bench.runs.changes import Changes
from wm_bench.runs.manifest import Manifest
from wm_bench.runs.rows import Rows
from wm_bench.runs.store import Store

ROOT = Path(__file__).parents[2]
PUBLISH = runpy.run_path(str(ROOT / "benchmarks" / "scripts" / "publish.py"))
VERSION = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
ARM = EXPERIMENTS["gauntlet"].on("reacher")
NAMES = [
    "a_b%",
    r"\ { } $ & # ^ ~ < > |",
    "[first]",
    "*star",
    "=SUM(1,2)",
    '--set "a" !` ?`',
    "± ² − × σ β λ ‖ ρ²ʰ “ ” – …",
    "Zoë Ångström façade naïve Łódź ß",
    "損失 🙂 Жук",
    "a\n\nb\x1b\udcff",
    "W" * 300,
]
needs_tex = pytest.mark.skipif(
    not (shutil.which("pdflatex") or os.environ.get("WM_TESTS_NEED_TEX")),
    reason="needs pdflatex on the PATH",
)


@pytest.fixture(autouse=True)
def _no_images(monkeypatch):
    """Saving them is most of a page's time."""
    monkeypatch.setattr(html, "files_of", lambda block: {"png": b""})


def read(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def page_of(path, *tables):
    write_page([Part("key", Section("Title", "", "", tables))], path, "")


def simple(name="one", value=1):
    return Table(name, ["Model", "Value"], [["a", number(value)]], "")


def stored_run(folder, name="a_b%", packages=None):
    """Of a user's own function, which has no loss. Under the nth condition it solves 95 - n%."""
    manifest = Manifest(Store(folder), new=True)
    manifest.admit(ARM, "laptop", Changes())
    manifest.write()
    for n, condition in enumerate(["grey", *gauntlet.RANKED[2]]):
        metrics = {"success": (95 - n) / 100, "tasks": 200, "nuisance_share": n / 10}
        metrics |= {"train_seconds": n**2, "train_frames": 1000 * n, "gauntlet_version": 2}
        tests = {"tested-light": Outcome({"success": 0.25, "tasks": 200})} if n == 0 else {}
        cell = Cell("gauntlet", ARM.env, condition, name, "full", "", 0)
        manifest.store.add(cell, Outcome(metrics, controls=tests), "cpu", packages)
    return str(folder)


def compiled(folder):
    """Inputs every table below it into a plain article, and returns their names."""
    paths = sorted(path.relative_to(folder) for path in folder.rglob("*tables/*.tex"))
    inputs = "".join(f"\\input{{{path.as_posix()}}}\\clearpage\n" for path in paths)
    start = r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"
    (folder / "paper.tex").write_text(f"{start}\n{inputs}\\end{{document}}\n")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
    done = subprocess.run(command, cwd=folder, capture_output=True, timeout=120)
    log = (folder / "paper.log").read_text("latin-1")
    assert done.returncode == 0, log[-2000:]
    # The last is a font that is a bitmap.
    assert not re.findall(r"(?:Overfull|Float too large|Missing character|\.\d+pk).*", log)
    for path in paths:
        with (folder / path).with_suffix(".csv").open(encoding="utf-8", newline="") as file:
            header, *body = csv.reader(file)
        assert all(header)
        assert {len(line) for line in body} == {len({*header})}
        # No number is left in words, or as Python would show it.
        worded = r"-?[\d.,]+(%| s| of .*| to .*| [(\[].*)|nan|np\..*"
        assert not [own for line in body for own in line if re.fullmatch(worded, own)], path
    return {path.stem for path in paths}


def test_the_gauntlets_tables_hold_numbers_with_the_stored_rows_and_the_floors(tmp_path):
    main(["report", stored_run(tmp_path)])
    board, success, shares, transfer = (
        {row["Model"]: row for row in read(tmp_path / "tables" / f"gauntlet-reacher-{name}.csv")}
        for name in ("leaderboard", "success", "shares", "transfer")
    )
    mine, floor = board["a_b%"], board["Random"]
    assert (mine["Rank"], mine["Stored"], mine["Which is"]) == ("2", "False", "twin")
    assert (board["JEPA (stored)"]["Stored"], board["JEPA (stored)"]["Seeds"]) == ("True", "3")
    assert float(mine["Mean"]) == pytest.approx(0.9)
    # The mean of 0, 1000 ... 9000, and the median of 0, 1, 4 ... 81.
    assert (float(mine["Training frames"]), float(mine["Training seconds"])) == (4500, 20.5)
    assert floor["Rank"] == floor["Training frames"] == floor["Training seconds"] == ""
    assert [*success] == [*board]
    found = [float(success["a_b%"][name]) for name in ("light", "light low", "light high")]
    assert found == [0.92, *stats.wilson(184, 200)]
    assert success["Random"]["light high"] == floor["Mean high"] != ""
    assert (shares["a_b%"]["light"], shares["a_b%"]["light low"]) == ("0.3", "")
    assert float(shares["JEPA (stored)"]["light low"]) > 0.5
    assert (transfer["a_b%"]["light"], transfer["a_b%"]["twin"]) == ("0.25", "")
    tex = (tmp_path / "tables" / "gauntlet-reacher-leaderboard.tex").read_text()
    assert r"2. a\_b\% & \interval{95.0}{91.0}{97.3} & \interval{90.0}" in tex
    assert "& 4,500 & 20 s & full" in tex
    assert tex.count(r"\begin{table}") == 1
    page = (tmp_path / "report.html").read_text("utf-8")
    linked = {tmp_path / name for name in re.findall('href="(tables/.*?)"', page)}
    assert linked == {*(tmp_path / "tables").glob("[!.]*")}


def test_a_swept_model_with_no_loss_is_set_beside_the_others_and_its_control_is_not():
    cell = Cell("gauntlet", ARM.env, "grey", "mine", "full", "", 0)
    trained = {"tasks": 200, "train_seconds": 1, "train_frames": 9, "gauntlet_version": 2}
    metrics = {cell.joined(f"mine.k={k}"): {"success": k / 10, **trained} for k in (1, 2)}
    metrics[cell.joined("mine.k=1").control("tested-light")] = {"success": 1, "tasks": 200}
    table = section_of(ARM, Rows(metrics, settings=ARM.presets["laptop"])).blocks[1]
    assert table.body == [["mine, grey", "10.0%", "20.0%"]]


def test_a_control_is_set_against_the_same_model_under_the_patch_of_its_training():
    cell = Cell("stable-token", ARM.env, "stable", "jepa", "full", "", 0)
    rates = {cell: 0.25, cell.control("tested-grey"): 0.3}
    table = stable_token._controls(Rows({own: {"success": rate} for own, rate in rates.items()}))
    assert table.filled().header == ["Model", "tested under grey"]
    assert table.filled().body == [["JEPA, trained under stable", "-5.0"]]


def test_names_stay_text_in_a_csv_and_no_two_columns_share_one(tmp_path):
    line = [np.str_("=1+1"), estimate(np.float64(-0.5), -1, 0, ".1f"), "@a", number(np.nan)]
    table = Table("one", ["+x", "a", "a low", "Empty"], [line], "")
    page_of(tmp_path / "mine.html", table)
    assert (tmp_path / "mine-tables" / "key-one.csv").read_text() == (
        "'+x,a,a low,a high,a low (2),Empty\n'=1+1,-0.5,-1,0,'@a,\n"
    )


@pytest.mark.parametrize(
    ("text", "tex"),
    [
        ("[a_b%*", r"{[}a\_b\%{*}"),
        (r"\x{}$&#", r"\textbackslash{}x\{\}$\$$\&\#"),
        ("^~<>|", r"\textasciicircum{}\textasciitilde{}\textless{}\textgreater{}\textbar{}"),
        ("--set", "-{}-set"),
        ("±σ²−", r"$\pm$$\sigma$$^2$$-$"),
        ("e\u0301ïß", r"\'{e}\"{\i}{\ss}"),
        ("損🙂\n", "{[}U+640D{]}{[}U+1F642{]} "),
    ],
)
def test_latex_shows_a_name_as_it_is_or_by_its_codes(text, tex):
    assert tex_text.escape(text) == tex


@needs_tex
def test_any_name_and_any_size_of_table_compile_and_fit_the_page(tmp_path):
    every = "".join([*tex_text.TEXT, *(f"a{mark}" for mark in tex_text.ACCENTS)])
    long = [[name, every] for name in NAMES * 3]
    wide = [[name, *[estimate(-1, -2, 0, ".1f")] * 3 * len(NAMES)] for name in NAMES]
    tables = [
        Table("long", NAMES[2:4], long, " ".join(NAMES[:-1])),
        Table("wide é", ["Model", *NAMES * 3], wide, every),
    ]
    odd = " ".join(NAMES[:-1])
    write_page([Part("key", Section(odd, "", "", tables), odd)], tmp_path / "report.html", "")
    assert compiled(tmp_path) == {"key-long", "key-wide é"}
    for name, entry, count in (("long", "{*}star & ", 3), ("wide é", r"\interval{$-$1.0}", 363)):
        assert (tmp_path / "tables" / f"key-{name}.tex").read_text().count(entry) == count


class Corner:
    def encode(self, frames):
        return frames[:, 0, :2].flatten(1).float()


@needs_tex
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_tables_of_every_kind_of_page_compile(tmp_path):
    files = {"modes": "linear", "traps": "linear", "stable-token": "stable-token-push"}
    files |= {"circles": "circles-latents", "fingerprint": "newer"}
    parts = []
    for name in sorted(EXPERIMENTS.keys() - {"gauntlet"}):
        rows = PUBLISH["read"](file := files.get(name, name)).where(experiment=name)
        parts.append(Part(name, PUBLISH["section"](file, min(cell.part for cell in rows))))
    write_page(parts, tmp_path / "report.html", "")

    runs = [stored_run(tmp_path / name) for name in ("a_b%", "c")]
    failed = Cell("gauntlet", ARM.env, "grey", "a_b%", "full", "", 1)
    Store(tmp_path / "c").add_failure(failed, NAMES[1], "")
    main(["report", *runs, f"--out={tmp_path / 'both.html'}"])

    few = {"scenes": 50, "share_scenes": 4, "saliency_scenes": 1}
    wm_bench.audit(Corner(), world="rooms", nuisances="grey", set=few, out=tmp_path / "world")
    generator = np.random.default_rng(0)
    frames = generator.integers(256, size=(12, 41, 18, 18, 3), dtype=np.uint8)
    np.savez(
        log := tmp_path / "a_b%.npz", observations=frames, actions=generator.random((12, 40, 2))
    )
    wm_bench.audit(Corner(), data=log, out=tmp_path / "log")
    wm_bench.spectrum(log, 1, components=4, out=tmp_path / "spectrum")

    found = compiled(tmp_path)
    assert [part.key for part in parts if not any(n.startswith(part.key) for n in found)] == []
    assert found >= {
        *("run1-gauntlet-reacher-success", "run2-comparison-gauntlet-reacher", "failures-errors"),
        *("audit-metrics", "audit-kept", "audit-scores", "retained-columns", "spectrum-modes"),
        *("stable-token-lost", "stable-token-controls", "light-light", "light-flicker"),
    }


def test_a_rerun_drops_our_stale_tables_and_spares_what_the_user_made_or_edited(tmp_path):
    page, folder = tmp_path / "report.html", tmp_path / "tables"
    page_of(page, simple("kept"), simple("gone"), simple("edited"))
    mine = ["key-edited.tex", "key-gone.csv", "key-new.csv", "notes.tex"]
    for name in mine:
        (folder / name).write_text("mine")
    shutil.copy(folder / "key-gone.tex", folder / "copy.tex")
    for _ in range(2):
        with pytest.warns(UserWarning, match="is not as we wrote it, so it stays") as said:
            page_of(page, *(simple(name, 2) for name in ("kept", "edited", "new")))
        assert len(said) == page.read_text().count("(yours, and not renewed)") == 2
    assert [(folder / name).read_text() for name in mine] == ["mine"] * 4
    assert read(folder / "key-edited.csv") == [{"Model": "a", "Value": "2"}]
    assert not (folder / "key-gone.tex").exists()
    page_of(page)
    assert {path.name for path in folder.glob("[!.]*")} == {*mine, "copy.tex"}


def test_tables_are_still_ours_after_a_rerun_that_was_stopped(tmp_path, monkeypatch):
    own_files.renew(tmp_path, {"a": b"1", "b": b"1"})
    write = own_files.write_whole

    def stopped(path, contents):
        if path.name == "b":
            raise KeyboardInterrupt
        write(path, contents)

    with monkeypatch.context() as patched:
        patched.setattr(own_files, "write_whole", stopped)
        with pytest.raises(KeyboardInterrupt):
            own_files.renew(tmp_path, {"a": b"2", "b": b"2"})
    assert own_files.renew(tmp_path, {"a": b"3", "b": b"3"}) == []
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes() == b"3"


def test_a_figure_embeds_truetype_fonts(monkeypatch):
    monkeypatch.undo()
    pdf = html.files_of(Picture("", charts.grid(["R² σ"], ["y"], [[1]]), ""))["pdf"]
    assert b"/FontFile2" in pdf
    assert b"/Type3" not in pdf


@pytest.mark.parametrize(
    ("made", "said"),
    [
        (VERSION, f"Made by wm-envs {VERSION}, gauntlet version 2"),
        ("0.0.1", f"Made by wm-envs 0.0.1, gauntlet version 2; drawn by wm-envs {VERSION}"),
    ],
)
def test_a_page_and_its_tables_say_which_release_made_the_rows(made, said, tmp_path):
    main(["report", stored_run(tmp_path, packages={"wm-envs": made})])
    assert f"{said}</p>" in (tmp_path / "report.html").read_text("utf-8")
    assert f"\n% {said}.\n" in (tmp_path / "tables" / "gauntlet-reacher-success.tex").read_text()


def test_the_command_gives_its_versions_without_torch():
    code = "import sys, wm_bench.cli as c; c.main(['--version']); print('torch' in sys.modules)"
    said = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert said == f"wm-envs {VERSION}, gauntlet version {gauntlet.VERSION}\nFalse\n"


def test_the_citation_is_of_this_version():
    assert f"\nversion: {VERSION}\n" in (ROOT / "CITATION.cff").read_text()
