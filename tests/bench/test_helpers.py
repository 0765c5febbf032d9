"""A run's rows are all from one version of the user's helper files."""

import shutil
import sys
from pathlib import Path

import pytest

import wm_bench
from wm_bench.api import run as run_module
from wm_bench.given import digests, helpers, user_objectives
from wm_bench.runs import jobs
from wm_bench.worlds import user_worlds
from wm_envs import user_code

LOSS = """
from wm_agents.objectives import JEPA
{top}
class Mine(JEPA):
    def loss(self, batch):
        {within}
        terms = super().loss(batch)
        return terms | {{"told": 0 * terms["prediction"] + weight()}}
def policy(observation):
    {within}
    return weight()
"""
IMPORTS = [
    ("from lab_parts.near import weight", ""),
    ("", "from lab_parts.near import weight"),
    ("import lab_parts.near", "weight = lab_parts.near.weight"),
    ("", "from lab_parts import near; weight = near.weight"),
    ("import importlib; weight = importlib.import_module('lab_parts.near').weight", ""),
    ("import importlib; N = 'lab_parts.near'; weight = importlib.import_module(N).weight", ""),
]


@pytest.fixture(autouse=True)
def far(tmp_path, monkeypatch):
    """A file that the user's code reaches by way of another."""
    (package := tmp_path / "lab_parts").mkdir()
    (package / "near.py").write_text("def weight():\n from .far import WEIGHT\n return WEIGHT")
    (package / "far.py").write_text("WEIGHT = 1")
    (package / "unused.py").touch()
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    yield package / "far.py"
    forget()


def forget():
    for name in [name for name in sys.modules if name.startswith("lab_")]:
        del sys.modules[name]


def versions(text):
    """Of a loss and a function, each as it is named by its file, imported, or in a notebook."""
    Path("lab_mine.py").write_text(text)
    exec(text, notebook := {"__name__": "__main__"})
    imported = vars(__import__("lab_mine"))
    kinds = ["lab_mine.py:Mine", "lab_mine:Mine", imported["Mine"], notebook["Mine"]]
    functions = [
        user_code.function("lab_mine.py:policy", ""),
        imported["policy"],
        notebook["policy"],
    ]
    return [user_objectives.find(own).version() for own in kinds] + [
        *map(digests.digest, functions)
    ]


@pytest.mark.parametrize(("top", "within"), IMPORTS)
def test_an_edit_of_a_helper_makes_another_version_and_one_of_a_neighbour_does_not(
    top, within, far
):
    before = versions(text := LOSS.format(top=top, within=within))
    far.with_name("unused.py").write_text("NOTE = 1")
    assert versions(text) == before
    far.write_text("WEIGHT = 2")
    assert not {*versions(text)} & {*before}


@pytest.mark.parametrize("flag", ["world", "policy", "rule"])
def test_a_worlds_version_covers_the_helpers_of_its_env_policy_and_rule(flag, far):
    toys = Path(__file__).parents[1] / "toys.py"
    more = "\nimport lab_parts.near\ndef same(state, goal): return (state == goal).all()"
    Path("lab_mine.py").write_text(toys.read_text() + more)
    name = {"world": "Dot", "policy": "rightwards", "rule": "same"}[flag]
    given = {"world": f"{toys}:Dot", flag: f"lab_mine.py:{name}"}
    before = (world := user_worlds.find(given.pop("world"), **given)).version()
    far.write_text("WEIGHT = 2")
    assert world.version() != before


def test_a_run_keeps_to_a_helper_as_it_was_and_does_not_go_on_with_another(far, monkeypatch):
    class Forgetful:
        """Each job has a new worker, and the helper is edited before the first begins."""

        size, close = 1, staticmethod(forget)

        def submit(self, job):
            forget()
            far.write_text("WEIGHT = 2")
            self.ended = [(job.name, jobs.work(job, lambda event: None))]

        def events(self):
            return self.ended

    monkeypatch.setattr(run_module, "LocalPool", lambda size: Forgetful())
    Path("lab_mine.py").write_text(LOSS.format(top="", within=IMPORTS[1][1]))
    given = {"objectives": "lab_mine.py:Mine", "world": "rooms", "preset": "smoke", "out": "run"}
    assert [*wm_bench.run("push", **given).query("metric == 'loss_told'").value] == [1]
    with pytest.raises(ValueError, match="another version of Mine"):
        wm_bench.run("push", seeds=2, **given)
    Path("run", "run.json").unlink()
    with pytest.raises(ValueError, match="objective differ from those here"):
        wm_bench.run("push", seeds=2, **given)


def test_a_worker_needs_no_copy_of_the_helpers(far):
    read = helpers.reached(["lab_parts.near", "numpy", "wm_bench.cli"])
    assert [*read] == ["lab_parts", "lab_parts.far", "lab_parts.near"]
    shutil.rmtree(far.parent)
    with helpers.frozen(read):
        assert __import__("lab_parts.near").near.weight() == 1
