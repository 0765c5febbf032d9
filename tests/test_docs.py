"""The docs' Python runs. Only its preset is changed, to the one that checks the wiring."""

import re
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import wm_bench
import wm_envs

DOCS = Path(__file__).parents[1] / "docs"


def blocks(page):
    return re.findall(r"```python\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)


def executed(code):
    exec(code, names := {"__name__": __name__})
    return names


@pytest.mark.slow
def test_the_tutorial_sets_a_loss_beside_jepa_in_under_25_lines(tmp_path):
    (code,) = blocks("tutorial.md")
    assert len(code.splitlines()) < 25
    code = code.replace("MountainCar-v0", "CartPole-v1")  # Its short episodes draw fewer frames.
    (tmp_path / "mine.py").write_text(code.replace('"demo"', '"smoke", workers=1'))
    printed = subprocess.check_output([sys.executable, "mine.py"], cwd=tmp_path, text=True)
    header, _, *rows, report = printed.splitlines()
    assert header.split()[1:] == ["grey", "stable", "unpredictable"]
    assert [row.split()[0] for row in rows] == ["Restless", "held-random", "jepa", "random"]
    assert "Restless" in (tmp_path / report).read_text("utf-8")


@pytest.mark.parametrize("size", [36, 72])
def test_the_objective_with_its_own_networks_trains(size):
    mine = executed(*blocks("own-model.md"))["Mine"]
    changes = {"Mine.tau": 0.9, "data.size": size}
    agent = wm_bench.train(objective=mine, world="reacher", preset="smoke", set=changes)
    assert agent.origin["losses"]["terms"]["prediction"] > 0


@pytest.mark.slow
def test_the_object_is_audited(capsys):
    executed(*blocks("audit.md"))
    assert capsys.readouterr().out.startswith("Coarse ")


def test_the_nuisance_shades_the_floor():
    names = executed("\n".join(blocks("nuisances.md")))
    plain = gym.make("wm_envs:NuisanceReacher-v0").reset(seed=0)[0]
    wm_envs.NuisancePatch(gym.make("NuisanceReacher-v0"), names["Shade"]).reset()
    assert 0 < abs(names["observation"] / 255 - plain / 255).max() <= 0.2


def test_an_agent_acts_in_a_gymnasium_env():
    rule, loop = blocks("own-env.md")
    assert executed(rule)["near"](np.zeros(2), np.array([0.005, 1]))
    names = executed(loop.replace('"demo"', '"smoke", set={"data.episodes": 3}'))
    assert names["observation"] in names["env"].observation_space
