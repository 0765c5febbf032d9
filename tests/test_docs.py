"""The docs' links resolve, and their Python runs, at the preset that checks the wiring."""

import re
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import wm_bench
import wm_envs

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = sorted(DOCS.rglob("*.md"))
TESTED_BELOW = ("test-an-objective", "audit", "nuisances", "own-env")
"""The Python of these pages has tests of its own. That of any other is run as it stands."""


def blocks(page):
    return re.findall(r"```python\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)


def executed(code):
    exec(code, names := {"__name__": __name__})
    return names


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)


def anchors(page):
    """As GitHub makes them of the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", ROOT / "CHANGELOG.md", *PAGES], ids=lambda page: page.stem
)
def test_a_pages_links_resolve(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_pages_that_the_code_names_exist():
    folders = ("wm_envs", "agents", "benchmarks", "examples")
    code = "".join(
        own.read_text("utf-8") for name in folders for own in ROOT.glob(f"{name}/**/*.py")
    )
    assert [own for own in re.findall(r"docs/[\w/-]+\.md", code) if not (ROOT / own).exists()] == []


def test_the_readme_lists_every_page_and_at_most_five_headline_figures():
    sections = dict(part.split("\n", 1) for part in prose(ROOT / "README.md").split("\n## "))
    assert {ROOT / path for path in re.findall(r"\((docs/.+?)\)", sections["Docs"])} == {*PAGES}
    assert sections["Headline figures"].count("\n- ") <= 5


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if blocks(page) and page.stem not in TESTED_BELOW],
    ids=lambda page: page.stem,
)
def test_a_pages_python_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    executed("\n".join(blocks(page)))


@pytest.mark.slow
def test_the_guide_sets_a_loss_beside_jepa_in_under_25_lines(tmp_path):
    code, *_ = blocks("guides/test-an-objective.md")
    assert len(code.splitlines()) < 25
    code = code.replace("MountainCar-v0", "CartPole-v1")  # Its short episodes draw fewer frames.
    (tmp_path / "mine.py").write_text(code.replace('"demo"', '"smoke", workers=1'))
    printed = subprocess.check_output([sys.executable, "mine.py"], cwd=tmp_path, text=True)
    header, _, *rows, report = printed.splitlines()
    assert header.split()[1:] == ["grey", "stable", "unpredictable"]
    assert [row.split()[0] for row in rows] == ["Restless", "held-random", "jepa", "random"]
    assert "Restless" in (tmp_path / report).read_text("utf-8")


@pytest.mark.slow
def test_the_guides_function_enters_the_gauntlet(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    code = blocks("guides/test-an-objective.md")[1].replace('"demo"', '"smoke", workers=1')
    frames = executed(code)["rows"].query("metric == 'train_frames'")
    assert frames[["objective", "value"]].to_numpy().tolist() == [["pixels", 32]] * 2


@pytest.mark.parametrize("size", [36, 72])
def test_the_objective_with_its_own_networks_trains(size):
    mine = executed(blocks("guides/test-an-objective.md")[2])["Mine"]
    changes = {"Mine.tau": 0.9, "data.size": size}
    agent = wm_bench.train(objective=mine, world="reacher", preset="smoke", set=changes)
    assert agent.origin["losses"]["terms"]["prediction"] > 0


@pytest.mark.slow
def test_the_object_is_audited(capsys):
    executed(*blocks("guides/audit.md"))
    assert capsys.readouterr().out.startswith("Coarse ")


def test_the_nuisance_shades_the_floor():
    names = executed("\n".join(blocks("reference/nuisances.md")))
    plain = gym.make("wm_envs:NuisanceReacher-v0").reset(seed=0)[0]
    wm_envs.NuisancePatch(gym.make("NuisanceReacher-v0"), names["Shade"]).reset()
    assert 0 < abs(names["observation"] / 255 - plain / 255).max() <= 0.2


def test_an_agent_acts_in_a_gymnasium_env():
    rule, loop = blocks("guides/own-env.md")
    assert executed(rule)["near"](np.zeros(2), np.array([0.005, 1]))
    names = executed(loop.replace('"demo"', '"smoke", set={"data.episodes": 3}'))
    assert names["observation"] in names["env"].observation_space
