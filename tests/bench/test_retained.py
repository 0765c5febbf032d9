import json
import re
import shutil
import warnings
from html import escape
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import wm_bench
from wm_bench.cli import main

pytestmark = pytest.mark.filterwarnings("ignore:(the misfit|mode|.* modes|.* transitions)")
NAMES = ["position", "speed", "load"]
ODD = ["$x^$", "<b>[/b]:smile:", "負荷\x1b[2J"]


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def cart(steps=4000):
    """The force moves the speed, and that the position. The load is large, and mere noise."""
    generator = np.random.default_rng(0)
    force, states = generator.standard_normal(steps), np.zeros((steps, 3))
    states[:, 2] = generator.normal(0, 30, steps)
    for step in range(1, steps):
        position, speed, _ = states[step - 1]
        states[step, :2] = 0.9 * position + 0.5 * speed, 0.7 * speed + force[step - 1]
    return states + generator.normal(0, 0.05, states.shape), force


STATES, FORCE = cart()


def table(states=STATES, names=NAMES):
    """The flags that read it."""
    rows = pd.DataFrame(states, columns=names).assign(force=FORCE)
    rows.to_csv("cart.csv", index=False)
    return {"observation": names, "action": "force", "episode": "none"}


def command(*flags, names=NAMES, states=STATES):
    table(states, names)
    columns = ["--observation", *names, "--action", "force", "--episode", "none"]
    main(["spectrum", "cart.csv", "--k", "2", *columns, *flags])


def frames():
    """Three bands of rows show the cart's three columns, and a fourth never changes."""
    pixels = np.pad(STATES, [(0, 0), (0, 1)]).repeat(2 * 8, axis=1).reshape(1, -1, 8, 8)
    np.savez("frames.npz", observations=pixels, actions=FORCE[None, :-1, None])
    return "frames.npz"


def test_jepa_drops_the_load_that_the_vae_keeps(capsys):
    command("--json")
    out, err = capsys.readouterr()
    found = json.loads(out)
    assert found["columns"] == NAMES
    assert list(found["retained"]) == list(found["kept"])
    np.testing.assert_allclose(found["retained"]["jepa"], [1, 1, 0], atol=0.01)
    np.testing.assert_allclose(found["retained"]["vae"][::2], 1, atol=0.01)
    assert found["retained"]["vae"][1] < 0.5
    assert re.search("misfit is .*retained", err)
    command()
    out = capsys.readouterr().out
    assert "With 2 dimensions, JEPA drops `load`. It keeps `position` and `speed`.\n" in out
    assert re.search(r"\nload +1\.00 .* 0\.00 *\n", out)


@pytest.mark.parametrize("flag", ["--standardise", "--standardize"])
def test_standardised_columns_give_the_answer_of_a_log_without_units(flag, capsys):
    command("--json", "--sigma2", "0.5", states=STATES / STATES.std(0))
    expected = json.loads(capsys.readouterr().out)
    command("--json", "--sigma2", "0.5", flag, states=STATES * [1e-4, 1e5, 1] + [0, 0, 1e9])
    found = json.loads(capsys.readouterr().out)
    assert (found["standardised"], found["kept"]) == (True, expected["kept"])
    np.testing.assert_allclose(found["variance"], expected["variance"], rtol=0.01)
    for name, shares in found["retained"].items():
        np.testing.assert_allclose(shares, expected["retained"][name], atol=0.01)


def test_keeping_nothing_is_explained_and_the_advice_mends_it():
    flags = table(STATES / 1000)
    found = wm_bench.spectrum("cart.csv", 2, **flags)
    assert [found["ranks"][name] for name in ("vae", "obs", "e2c", "jepa")] == [0, 2, 0, 2]
    assert found["retained"]["vae"] == [0, 0, 0]
    (sigma2,) = re.findall(r"keep nothing.* --sigma2 (\S+), or --standardise", found["notes"][-1])
    mended = wm_bench.spectrum("cart.csv", 2, sigma2=float(sigma2), **flags)
    assert {rank for name, rank in mended["ranks"].items() if name != "inverse"} == {2}


@pytest.mark.parametrize("flags", [(), ("--standardise",)])
def test_a_constant_column_is_not_called_dropped(flags, capsys):
    command(*flags, names=[*NAMES, "idle"], states=np.c_[STATES, np.full(len(STATES), 0.1)])
    out = capsys.readouterr().out
    assert re.search(r"\nidle( +-){9}", out)
    assert "`idle`" not in out
    assert "JEPA drops `load`." in out


def test_a_wide_vector_keeps_its_own_columns():
    wide = STATES[None, :1000].repeat(400, axis=2).astype(np.float32)
    np.savez("wide.npz", observations=wide, actions=FORCE[None, :999, None])
    found = wm_bench.spectrum("wide.npz", 2, components=3)
    assert len(found["columns"]) == 1200
    np.testing.assert_allclose(found["retained"]["jepa"], np.repeat([1, 1, 0], 400), atol=0.03)


def test_the_modes_stand_in_for_the_columns_of_frames():
    found = wm_bench.spectrum(frames(), 2, out="page")
    assert found["columns"] == ["mode 0", "mode 1", "mode 2"]
    assert found["boxes"][0][:2] == (4, 5)
    np.testing.assert_allclose(found["retained"]["jepa"], [0, 1, 1], atol=0.01)
    assert Path("page/figures/retained-pixels.png").exists()


@pytest.mark.filterwarnings("error:Glyph")
def test_names_stay_text_and_the_page_replaces_only_its_own_files(capsys):
    command("--out", "page", names=ODD)
    out, page = capsys.readouterr().out, Path("page/report.html").read_text("utf-8")
    sentence = "JEPA drops `負荷\\x1b[2J`. It keeps `$x^$` and `<b>[/b]:smile:`."
    assert sentence in out
    assert escape("JEPA drops “負荷\\x1b[2J”. It keeps “$x^$” and “<b>[/b]:smile:”.") in page
    assert re.search(r"\n<b>\[/b\]:smile: +\d", out)
    assert "`" not in page.partition("</style>")[2]
    assert "\x1b" not in out + page
    assert "<b>" not in page
    assert "3,999 transitions" in page

    flags = table()
    wm_bench.spectrum("cart.csv", 1, out="page", **flags)
    assert "With 1 dimension, JEPA" in Path("page/report.html").read_text("utf-8")
    for name in ("figures/spectrum-modes.pdf", "figures/retained-columns.png", "report.html"):
        Path("page", name).write_text("mine")
        with pytest.raises(FileExistsError, match=f"{Path(name).name} is not from wm-bench"):
            wm_bench.spectrum("cart.csv", 1, out="page", **flags)
        assert Path("page", name).read_text() == "mine"
    with pytest.raises(FileExistsError, match="not a folder"):
        wm_bench.spectrum("cart.csv", 1, out="cart.csv", **flags)


@pytest.mark.parametrize("flag", ["out", "images"])
def test_a_folder_that_cannot_be_written_is_refused_before_the_work(flag, monkeypatch):
    Path("file").touch()
    monkeypatch.setattr(
        "wm_bench.log_spectrum.analysis.Findings", lambda *_: pytest.fail("it measured")
    )
    with pytest.raises(OSError, match="cannot be written"):
        wm_bench.spectrum(frames(), 1, **{flag: "file/folder"})


def test_a_note_says_that_jepa_could_keep_what_the_components_leave_out():
    np.savez("noise.npz", observations=np.random.default_rng(0).random((120, 16, 8, 8)))
    for components, noted in ((4, True), (64, False)):
        notes = wm_bench.spectrum("noise.npz", 1, components=components)["notes"]
        assert any("JEPA could keep" in note for note in notes) == noted


def test_the_readers_notes_are_said_once(capsys):
    table(names=["obs_0", "obs_1", "obs_2"])
    main(["spectrum", "cart.csv", "--k", "2", "--action", "force"])
    assert capsys.readouterr().err.count("one long recording") == 1


@pytest.mark.parametrize("actions", [None, 0, 1], ids=["none", "constant", "idle"])
def test_without_actions_that_act_inverse_dynamics_keeps_nothing_by_either_account(actions):
    generator = np.random.default_rng(1)
    for _ in range(3):
        observations = generator.normal(size=(40, 400, 6)).cumsum(1)
        given = (
            {} if actions is None else {"actions": actions * generator.normal(size=(40, 399, 1))}
        )
        np.savez("log.npz", observations=observations, **given)
        with warnings.catch_warnings(action="ignore"):
            found = wm_bench.spectrum("log.npz", 3)
        assert (found["kept"]["inverse"], found["ranks"]["inverse"]) == ([], 0)
        assert actions or not any(found["control"])


def test_the_images_of_another_log_of_the_same_name_stay():
    Path("other").mkdir()
    shutil.copy(first := frames(), second := Path("other", Path(first).name))
    for log in (first, second, first):
        main(["spectrum", str(log), "--k=1", "--components=2"])
    stem = second.stem
    assert {path.parent.name for path in Path().glob("*/all.png")} == {
        f"{stem}-modes",
        f"{stem}-modes-2",
    }
